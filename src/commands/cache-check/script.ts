import { randomUUID } from "node:crypto";
import type { Effort } from "../../routing/effort.ts";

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
