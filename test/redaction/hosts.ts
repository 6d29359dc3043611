import { createRedactor } from "../../src/redaction/redactor.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createSummarise } from "../../src/routing/evidence/summarise-step.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { request, toolRound, user } from "../support/items.ts";

const wire = createResponsesWire();

/** What a classifier gets for these items. */
export function gather(input, redactor = createRedactor()) {
  const conversation = wire.read(Buffer.from(JSON.stringify(request(input))));
  return createGather(redactor)(conversation, createSummarise()(conversation));
}

export const gatherCall = (name, args, output, redactor = undefined) =>
  gather([user("go"), ...toolRound(1, output, name, args)], redactor).tool_calls[0];

const eachLine = (mark) => (text) => text.split("\n").map(mark).join("\n");
const codex = (output) => JSON.stringify({ output, metadata: { exit_code: 0 } });
const crlf = (text) => `${text}\n`.replaceAll("\n", "\r\n");
const numbered = eachLine((line, n) => `${`${n + 9}`.padStart(6)}→${line}`);

/** What hosts and tools make of a file's lines. */
export const WRAPPERS = {
  plain: (text) => text,
  "Claude Code's reader": numbered,
  "cat -n": eachLine((line, n) => `${`${n + 9}`.padStart(6)}\t${line}`),
  "OpenCode's reader": (text) =>
    `<path>/app/notes</path>\n<content>\n${eachLine((line, n) => `${n + 9}: ${line}`)(text)}\n</content>`,
  "added in a diff": (text) => `+++ b/notes\n@@ -0,0 +1 @@\n${eachLine((line) => `+${line}`)(text)}`,
  "removed in a coloured diff": eachLine((line) => `\u001b[31m-${line}\u001b[m`),
  "grep -n -A": eachLine((line, n) => (n ? `${n + 9}-${line}` : `9:${line}`)),
  "grep -rn -A": eachLine((line, n) => `deploy/my-app.yaml${n ? `-${n + 9}-` : ":9:"}${line}`),
  "grep -r -A": eachLine((line, n) => `deploy/app.yaml${n ? "-" : ":"}${line}`),
  CRLF: crlf,
  "trailing spaces": eachLine((line) => `${line}  `),
  "Codex's JSON": codex,
  "numbered CRLF in JSON in JSON": (text) => codex(codex(crlf(numbered(text)))),
};

/** The text that reaches a classifier, for each way in which `text` can come. */
export function everyWay(text) {
  const outputs = Object.entries(WRAPPERS).map(([way, wrap]) => [
    way,
    gatherCall("bash", {}, wrap(text)).output,
  ]);
  return [
    ...outputs,
    ["command", gatherCall("bash", { command: text }, "").arguments],
    ["written", gatherCall("write", { filePath: "notes", content: text }, "").arguments],
    ["prompt", gather([user(`Look at this:\n${text}\nWhat is wrong?`)]).user_request],
  ];
}

/** Any six characters in a row count as a leak. */
export const leaks = (sent, secret) =>
  [...secret.slice(5)].some((_, at) => sent.includes(secret.slice(at, at + 6)));
