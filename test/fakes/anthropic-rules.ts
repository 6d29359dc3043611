import { hash } from "node:crypto";

const EFFORT_BETAS = ["mid-conversation-output-config-2026-07-01", "per-turn-control-2026-07-01"];
const BINDING_BETA = "thinking-binding-controls-2026-08-01";
const TAKES_EFFORT = /claude-(?:opus-5|\w+-5[.-]\d\b)|^my-alias$/;

export const blocksOf = (content) =>
  typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
export const isStatement = (message) =>
  message?.role === "system" && message.output_config?.effort !== undefined;
const isCompaction = ({ type }) => type === "compaction";
const isInput = (message) =>
  message.role === "user" && blocksOf(message.content).some(({ type }) => type !== "tool_result");

/** Parsed content, without what the service ignores. */
export function canonical(value) {
  if (Array.isArray(value)) return value.filter((each) => each?.type !== "thinking").map(canonical);
  if (typeof value !== "object" || value === null) return value;
  const names = Object.keys(value)
    .filter((name) => name !== "cache_control")
    .sort();
  return names.map((name) => [name, canonical(name === "content" ? blocksOf(value.content) : value[name])]);
}

/** Anthropic strips Claude Code's attribution, which changes with every request, if it is the first block. */
const withoutAttribution = (blocks) =>
  blocks.slice(blocks[0]?.text?.startsWith("x-anthropic-billing-header") ? 1 : 0);

export const preamble = ({ system, tools = [] }) =>
  canonical([withoutAttribution(blocksOf(system)), tools.filter((tool) => !tool.defer_loading)]);

/** The signature of a thinking block in message number `index`. */
export const signature = (body, index) =>
  hash("sha256", JSON.stringify([preamble(body), canonical(body.messages.slice(0, index))]));

/** The messages whose thinking was signed against another history. */
export function mismatches(body) {
  if (body.model === "claude-opus-5") return [];
  const isStale = (block, index) => block.type === "thinking" && block.signature !== signature(body, index);
  return body.messages.flatMap(({ content }, index) =>
    blocksOf(content).some((block) => isStale(block, index)) ? index : [],
  );
}

/** The effort that governs the reply: a statement takes hold only at a user turn with new input. */
export function effortOf({ messages, output_config }) {
  const input = messages.findLastIndex(isInput);
  const next = messages.findIndex((message, index) => index > input && message.role !== "system");
  const heard = next === -1 ? messages : messages.slice(0, next);
  // An effort that was stated before a server-side compaction is not carried over.
  const compaction = heard.findLastIndex(({ content }) => blocksOf(content).some(isCompaction));
  const compactedSince = messages
    .slice(heard.length)
    .some(({ content }) => blocksOf(content).some(isCompaction));
  return (
    (compactedSince ? [] : heard.slice(compaction + 1)).findLast(isStatement)?.output_config.effort ??
    output_config?.effort
  );
}

function misplaced(messages, index) {
  const isOther = (message) => message.role !== "system";
  const before = messages.findLastIndex((message, at) => at < index && isOther(message));
  const after = messages.findIndex((message, at) => at > index && isOther(message));
  const run = messages.slice(before + 1, after === -1 ? undefined : after);
  if (run.every(({ content }) => content.length === 0)) return !isStatement(messages[index]);
  return messages[before]?.role !== "user" || (after !== -1 && messages[after].role !== "assistant");
}

/** Why the Messages API would answer 400, if it would. `cap` lists the efforts that the organisation allows. */
export function validationError(body, headers, cap) {
  if (!headers["anthropic-version"]) return "anthropic-version: header is required";
  if (!Array.isArray(body?.messages)) return "messages: Field required";
  const { messages, thinking } = body;
  const betas = (headers["anthropic-beta"] ?? "").split(",").map((each) => each.trim());
  if (body.output_config?.effort && !cap.includes(body.output_config.effort)) return "Invalid effort level";
  const first = messages.findIndex(isStatement);
  if (first !== -1) {
    if (!EFFORT_BETAS.some((beta) => betas.includes(beta)))
      return `messages.${first}.output_config: Extra inputs are not permitted`;
    if (!TAKES_EFFORT.test(body.model))
      return "output_config.effort requires a model that supports per-turn effort; this model does not";
    const unanswered = messages.slice(messages.findLastIndex(({ role }) => role === "assistant") + 1);
    if (["disabled", "between_tools"].includes(thinking?.type) && unanswered.some(isStatement))
      return "output_config.effort cannot change in this thinking mode";
    if (messages.some((message) => isStatement(message) && !cap.includes(message.output_config.effort)))
      return "Invalid effort level";
  }
  const wrong = messages.findIndex(
    (message, index) => message.role === "system" && misplaced(messages, index),
  );
  if (wrong !== -1)
    return `messages.${wrong}: a system message must follow a user turn and precede an assistant turn`;
  if (thinking?.block_binding && (!betas.includes(BINDING_BETA) || thinking.type !== "adaptive"))
    return "thinking.block_binding: Extra inputs are not permitted";
  const [stale] = mismatches(body);
  if (stale === undefined || thinking?.block_binding?.prefix_mismatch_behavior === "drop_block")
    return undefined;
  return `messages.${stale}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
}
