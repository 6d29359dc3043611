import { promptEvidence } from "../../src/auto/tiers.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createSummarise } from "../../src/routing/evidence/summarise-step.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { assistant, request, toolRound, user } from "../support/items.ts";

const redactor = createRedactor();
const codex = (output) => JSON.stringify({ output, metadata: { exit_code: 1 } });
const coloured = (text) => text.replace(/^.*$/gm, "\u001b[31m$&\u001b[m\r");

/** What a classifier gets of `text` in each place where it can stand, under `sendToolOutput: "all"`. */
export function sentEverywhere(text) {
  const input = [
    user(text),
    assistant(text),
    ...toolRound(1, text, "task", { prompt: text }),
    ...toolRound(2, codex(text)),
    ...toolRound(3, codex(codex(coloured(text)))),
  ];
  const conversation = createResponsesWire().read(Buffer.from(JSON.stringify(request(input))));
  const evidence = createGather(redactor, "all")(conversation, createSummarise()(conversation));
  const [nested, json, plain] = evidence.tool_calls;
  const auto = promptEvidence({ text, attachments: 0, earlier: [{ by: "summary", text }] }, 24_000, redactor);
  return {
    prompt: evidence.user_request,
    "the assistant's text": evidence.assistant_progress,
    arguments: plain.arguments,
    output: plain.output,
    "output in JSON": json.output,
    "coloured output in JSON in JSON": nested.output,
    "Auto's prompt": auto.prompt,
    "Auto's summary": auto.earlier[0].text,
  };
}

/** Any six characters in a row count as a leak. */
export const leaks = (sent, secret) =>
  [...secret.slice(5)].some((_, at) => sent.includes(secret.slice(at, at + 6)));
