import { isUpdate } from "../../test/fakes/openai-rules.ts";
import { isFromModel, PLACINGS, WORDINGS } from "./gateways.ts";
import { SECRET, TEXT } from "./services.ts";

/**
 * The effort that a user changes to. The classifier chooses neither, so neither can run by chance. They take
 * turns, since to state the same effort again is no change.
 */
const nextStatedEffort = (input) => (input.findLast(isUpdate)?.reasoning.effort === "max" ? "xhigh" : "max");

/** Draws one of `choices`, each with the given chance, or nothing. */
const draw = (random, chance, choices) => choices[Math.floor(random() / chance)];
const oneOf = (random, choices) => draw(random, 1 / choices.length, choices);

/** A `session` is the id that the client sends, if it sends one. */
export function newConversation(user, session) {
  const input = [{ role: "developer", content: TEXT }];
  const nothingSent = { length: 0, updates: [] };
  return { user, session, input, verdict: "high", answered: false, possibleRecords: [nothingSent] };
}

/** After a failure there is no reply to build on, so a client can only try again or add a prompt. */
function nextKind({ input, answered }, random) {
  if (input.length === 1) return "prompt";
  if (!answered) return random() < 0.7 ? "repeat" : "prompt";
  // First requests are rare, and repeating one has a rule of its own.
  if (random() < (input.some(isFromModel) ? 0.03 : 0.3)) return "repeat";
  return random() < 0.15 ? "prompt" : "tool result";
}

/** Extends the conversation to its next request, and draws the faults which that is to meet. */
export function nextStep(conversation, id, random) {
  const { input, user, answered } = conversation;
  const kind = nextKind(conversation, random);
  const statesEffort =
    kind === "prompt" && answered && user.gateway.kind === "passes updates" && random() < 0.2;
  const statedEffort = statesEffort ? nextStatedEffort(input) : undefined;
  if (kind === "prompt") {
    if (answered) input.push({ role: "assistant", content: TEXT });
    // The order of the keys tells a client's update from the router's.
    if (statedEffort) input.push({ reasoning: { effort: statedEffort }, type: "configuration_update" });
    input.push({ role: "user", content: `${TEXT} id:${id}` });
  } else if (kind === "tool result") {
    const output = `id:${id} ${TEXT}\n${"é😀 line\n".repeat(random() * 40)}key ${SECRET}`;
    input.push(
      { type: "function_call", call_id: id, name: "read", arguments: "{}" },
      { type: "function_call_output", call_id: id, output },
    );
  }
  if (random() < 0.1) conversation.verdict = oneOf(random, ["low", "medium", "high"]);

  const replyEnd = input.findLastIndex(isFromModel) + 1;
  return {
    id,
    kind,
    user,
    session: conversation.session,
    body: `{"model":"gpt-6-astra","input":${JSON.stringify(input)},"seed":9223372036854775807,"reasoning":{"effort":"medium"}}`,
    /** How many of the items come before the end of the last reply. It is 0 in a first request. */
    replyEnd,
    statedEffort,
    verdict: conversation.verdict,
    faults: {
      classifier:
        replyEnd === 0 && random() < 0.1 ? "nonsense" : draw(random, 0.004, ["hang", "error", "nonsense"]),
      upstream: draw(random, 0.003, ["silent", "stalls", "cuts", "error"]),
      client:
        kind === "prompt" && random() < 0.03
          ? "leaves early"
          : draw(random, 0.01, ["leaves late", "reads slowly"]),
      unlucky: random() < 0.3,
    },
    /** How the gateway answers, if it refuses. */
    refusal: { placing: oneOf(random, Object.keys(PLACINGS)), wording: oneOf(random, WORDINGS) },
  };
}
