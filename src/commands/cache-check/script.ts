import { randomUUID } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { createEngine } from "../../hosts/engine.ts";
import { createEngineFetch } from "../../hosts/fetch/create-engine-fetch.ts";
import { OPENAI_URL } from "../../hosts/opencode/names.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { createTerminalRedactor } from "../../redaction/redactor.ts";
import type { Effort } from "../../routing/effort.ts";
import { readSettings } from "../../settings/settings.ts";
import { type Fields, fields, parseFields, string } from "../../values.ts";

/** `fixed` and `adaptive` are compared for cache hits, `low` and `high` for reasoning tokens. */
export type CacheCheckArm = "fixed" | "adaptive" | "low" | "high";

export interface Scripted {
  readonly arm: CacheCheckArm;
  readonly conversation: string;
  readonly what: "first prompt" | "prompt" | "retry" | "tool result" | "problem";
  readonly effort: Effort;
  readonly body: Buffer;
}

const ROUNDS = 2;
const SAMPLES = 3;
const STEPS = [
  ["first prompt", "low"],
  ["prompt", "high"],
  ["retry", "high"],
  ["tool result", "low"],
  ["prompt", "medium"],
] as const;

const TOOLS = [
  {
    type: "function",
    name: "read",
    description: "Reads the next page.",
    parameters: { type: "object", properties: {} },
  },
];

/** Hard enough that a higher effort reasons for longer. The answer is one number. */
const PROBLEM =
  "How many ways are there to tile a 3 by 12 rectangle with dominoes so that no vertical grid line at x = 4 or x = 8 is free of crossing dominoes? Answer with the number alone.";

/** About 13 tokens a line. A prefix shorter than 1,024 tokens is never cached. */
function filler(lines: number): string {
  return Array.from(
    { length: lines },
    (_, n) => `Shelf ${n} holds ${(n * 37) % 101} crates of part ${(n * 7919) % 1000}.`,
  ).join("\n");
}

const user = (content: string): object => ({ role: "user", content });

function toolRound(output: string): object[] {
  return [
    { type: "function_call", call_id: "call_1", name: "read", arguments: "{}" },
    { type: "function_call_output", call_id: "call_1", output },
  ];
}

function bodyOf(model: string, conversation: string, items: readonly object[]): Buffer {
  // The id comes first, so that no conversation can hit another's cache.
  const input = [{ role: "developer", content: `Run ${conversation}.` }, ...items];
  return Buffer.from(
    JSON.stringify({
      model,
      input,
      tools: TOOLS,
      tool_choice: "none",
      store: false,
      stream: true,
      prompt_cache_key: conversation,
    }),
  );
}

/** The model's own answers are not fed back, so that both arms send the same history. */
function cacheConversation(model: string, arm: CacheCheckArm): Scripted[] {
  const conversation = randomUUID();
  const added = {
    "first prompt": [user(`${filler(200)}\nReply with "ok".`)],
    prompt: [{ role: "assistant", content: "ok" }, user(`${filler(20)}\nReply with "ok".`)],
    "tool result": toolRound(filler(20)),
    retry: [],
  };
  return STEPS.map(([what, effort], index) => {
    const items = STEPS.slice(0, index + 1).flatMap(([step]) => added[step]);
    return {
      arm,
      conversation,
      what,
      effort: arm === "fixed" ? "medium" : effort,
      body: bodyOf(model, conversation, items),
    };
  });
}

function problem(model: string, effort: "low" | "high"): Scripted {
  const conversation = randomUUID();
  const items = [user("Read the next page, and solve the problem on it."), ...toolRound(PROBLEM)];
  return { arm: effort, conversation, what: "problem", effort, body: bodyOf(model, conversation, items) };
}

/** Every request of a check, in the order of sending. Arms alternate, so that drift affects both alike. */
export function script(model: string): Scripted[] {
  return [
    ...Array.from({ length: ROUNDS }, () => [
      ...cacheConversation(model, "fixed"),
      ...cacheConversation(model, "adaptive"),
    ]).flat(),
    ...Array.from({ length: SAMPLES }, () => [problem(model, "low"), problem(model, "high")]).flat(),
  ];
}

export interface Sent extends Scripted {
  /** The body as it left the router. */
  readonly outgoing: Fields;
  readonly record: DecisionRecord;
}

/** Sends one body of a conversation. */
type Deliver = (body: Buffer, conversation: string) => Promise<Response>;

interface PlayOptions {
  readonly progress?: (done: number) => void;
  /** To be masked in an upstream's error, which may quote one. */
  readonly credentials?: readonly (string | undefined)[];
}

const MAX_ERROR_CHARS = 300;

/** Plays the script through the real router, on a state of its own, with each effort pinned. */
export async function playScript(
  requests: readonly Scripted[],
  deliver: Deliver,
  { progress, credentials = [] }: PlayOptions = {},
): Promise<Sent[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "jev-cache-check-"));
  const records: DecisionRecord[] = [];
  const settings = readSettings({ classifier: "rules", stateDir, decisionsLogPath: false }, {});
  const engine = await createEngine(settings, { fetch, show() {}, ended: (record) => records.push(record) });
  const routerFetch = createEngineFetch(engine);
  const sent: Sent[] = [];
  try {
    for (const scripted of requests) {
      let outgoing = scripted.body;
      // The transport decides where it really goes. Under this address the router adds no check of its own.
      const response = await routerFetch(
        `${OPENAI_URL}/responses`,
        { method: "POST", body: scripted.body },
        { intent: { kind: "pin", effort: scripted.effort } },
        (replacement) => {
          outgoing = Buffer.concat(replacement?.pieces ?? [scripted.body]);
          return deliver(outgoing, scripted.conversation);
        },
      );
      const text = await response.text().catch(() => "");
      const record = records.pop();
      if (record?.outcome !== "completed") {
        const cause = createTerminalRedactor(() => credentials).excerpt(
          causeOf(response.status, text),
          MAX_ERROR_CHARS,
        );
        throw new UserFacingError(
          "upstream_failed",
          `Request ${sent.length + 1} did not complete (${response.status}), so no more were sent. ${cause}`,
        );
      }
      sent.push({ ...scripted, outgoing: parseFields(outgoing.toString()) ?? {}, record });
      progress?.(sent.length);
    }
    return sent;
  } finally {
    await engine.close();
    rmSync(stateDir, { recursive: true });
  }
}

function causeOf(status: number, body: string): string {
  // A refusal of a key tends to quote a part of it, which masking would miss.
  if (status === 401 || status === 403) return "The key was refused.";
  return string(fields(parseFields(body)?.error).message) ?? "";
}
