import { PLACINGS, WORDINGS } from "./gateways.ts";
import { SECRET } from "./services.ts";
import { isFromModel, TEXT } from "./wires.ts";

/** Draws one of `choices`, each with the given chance, or nothing. */
const draw = (random, chance, choices) => choices[Math.floor(random() / chance)];
const oneOf = (random, choices) => draw(random, 1 / choices.length, choices);

/** A `session` is the id that the client sends, if it sends one. */
export function newConversation(user, session) {
  const input = user.wire.opening();
  const nothingSent = { length: 0, updates: [] };
  return { user, session, input, verdict: "high", answered: false, possibleRecords: [nothingSent] };
}

/** After a failure there is no reply to build on, so a client can only try again or add a prompt. */
function nextKind({ input, answered }, random) {
  if (!input.some(({ role }) => role === "user")) return "prompt";
  if (!answered) return random() < 0.7 ? "repeat" : "prompt";
  // First requests are rare, and repeating one has a rule of its own.
  if (random() < (input.some(isFromModel) ? 0.03 : 0.3)) return "repeat";
  return random() < 0.15 ? "prompt" : "tool result";
}

/** Extends the conversation to its next request, and draws the faults which that is to meet. */
export function nextStep(conversation, id, random) {
  const { input, user, answered, signature } = conversation;
  const { wire, gateway } = user;
  const kind = nextKind(conversation, random);
  const statesEffort =
    kind === "prompt" &&
    answered &&
    wire.clientsUpdate &&
    gateway.kind === "passes updates" &&
    random() < 0.2;
  // The classifier never chooses max, so it cannot run by chance. The user goes there and back by turns.
  if (statesEffort) conversation.typed = conversation.typed ? undefined : "max";
  const statedEffort = statesEffort ? conversation.typed : undefined;
  // The classifier finds the step by these words.
  const name = `step ${id.replace("-", " and ")}`;
  if (kind === "prompt") {
    if (answered) input.push(wire.answer(signature));
    if (statesEffort) input.push(wire.clientsUpdate(conversation.typed ?? "medium"));
    input.push({ role: "user", content: `${TEXT} ${name}` });
  } else if (kind === "tool result") {
    const output = `${TEXT}\n${"é😀 line\n".repeat(random() * 40)}key ${SECRET}`;
    input.push(...wire.toolRound(id, { pattern: name, path: SECRET }, output, signature));
  }
  if (random() < 0.1) conversation.verdict = oneOf(random, ["low", "medium", "high"]);

  const replyEnd = input.findLastIndex(isFromModel) + 1;
  return {
    id,
    kind,
    user,
    session: conversation.session,
    body: `{"model":"${user.model}","${wire.list}":${JSON.stringify(input)},"seed":9223372036854775807,${wire.settings}}`,
    isTyped: statesEffort || conversation.typed !== undefined,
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
