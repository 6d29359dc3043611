import { hash } from "node:crypto";
import { blocksOf, canonical } from "./anthropic-rules.ts";
import { tryParse } from "./server.ts";

export const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const TAKES_NONE = /^openai\/gpt-6(?:-sol|-luna|\.1-terra)/;
const TAKES_UPDATES = /^~?(?:openai\/gpt-(?:6|\w+-latest)|anthropic\/claude-(?:opus-5|\w+-5\.\d|\w+-latest))/;

export const isClaude = ({ model }) => /^~?anthropic\//.test(model);
export const isUpdate = (message) => message?.configuration_update !== undefined;
export const updateMessage = (effort) => ({
  role: "system",
  content: "",
  configuration_update: { reasoning: { effort } },
});
export const requestEffort = (body) => body.reasoning?.effort ?? body.reasoning_effort;
const statedIn = (message) => message.configuration_update?.reasoning?.effort;

/** What the model reads of a message, apart from its reasoning. */
export function rendered(message) {
  return canonical({
    role: message.role,
    content: blocksOf(message.content).filter(({ text }) => text !== ""),
    calls: (message.tool_calls ?? []).map(({ id, function: call }) => [
      id,
      call.name,
      tryParse(call.arguments),
    ]),
    answers: message.tool_call_id,
    effort: statedIn(message),
  });
}

/** The signature of Claude's reasoning in message number `index`. */
export const signature = ({ tools = [], messages }, index) =>
  hash("sha256", JSON.stringify([canonical(tools), messages.slice(0, index).map(rendered)]));

/** The effort that governs the reply. On Claude an update takes hold only at a user message. */
export function effortOf(body) {
  const { messages } = body;
  const input = messages.findLastIndex(({ role }) => role === "user");
  const reply = messages.findIndex(({ role }, index) => index > input && role === "assistant");
  const heard = isClaude(body) && reply !== -1 ? messages.slice(0, reply) : messages;
  return heard.map(statedIn).findLast(Boolean) ?? requestEffort(body);
}

/** The error behind a 400, if there would be one. The contracts give the causes, but few of the wordings. */
export function validationError(body, cap) {
  if (typeof body?.model !== "string") return { message: "No model provided." };
  if (!Array.isArray(body.messages)) return { message: 'Input required: specify "prompt" or "messages"' };
  const { model, messages } = body;
  const efforts = [body.reasoning?.effort, body.reasoning_effort];
  if (efforts.every(Boolean) && efforts[0] !== efforts[1])
    return { message: '"reasoning_effort" and "reasoning.effort" are both provided with conflicting values' };

  const updates = messages.filter(isUpdate);
  if (updates.length > 0) {
    if (!TAKES_UPDATES.test(model))
      return { message: "configuration_update is not supported by this model." };
    if (body.reasoning?.mode === "pro" || /-pro\b/.test(model))
      return {
        message: "The 'configuration_update' item type is not supported with pro or tournament models.",
      };
    if (updates.some(({ role, content }) => role !== "system" || content.length > 0))
      return { message: "configuration_update needs a system message without content." };
    if (messages.some((message, index) => isUpdate(message) && isUpdate(messages[index + 1])))
      return { message: "Consecutive 'configuration_update' items are not allowed." };
    const offered = TAKES_NONE.test(model) ? ["none", ...cap] : cap;
    const wrong = updates.map(statedIn).find((effort) => !offered.includes(effort));
    if (wrong) return { message: `Unsupported value: '${wrong}' is not supported with this model.` };
  }

  const isStale = ({ reasoning_details: details = [] }, index) =>
    details.some((each) => each.signature && each.signature !== signature(body, index));
  const stale = isClaude(body) ? messages.findIndex(isStale) : -1;
  if (stale === -1) return undefined;
  // An error of the model's own provider comes wrapped, as text.
  const message = `messages.${stale}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
  const raw = JSON.stringify({ type: "error", error: { type: "invalid_request_error", message } });
  return { message: "Provider returned error", metadata: { raw, provider_name: "Anthropic" } };
}
