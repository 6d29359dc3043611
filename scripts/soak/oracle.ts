import { isUpdate } from "../../test/fakes/openai-rules.ts";
import { CLIENT_KEY, JEV_KEY, replyFor, SECRET, TEXT } from "./world.ts";

const OURS =
  /\{"type":"configuration_update","reasoning":\{"effort":"\w+"\}\},|,\{"type":"configuration_update","reasoning":\{"effort":"\w+"\}\}(?=\])/g;

/** A request's updates, and its length in the client's items. Conversations here only grow. */
function outline(body) {
  const updates = [];
  for (const [index, item] of body.input.entries())
    if (isUpdate(item)) updates.push(`${index - updates.length}:${item.reasoning.effort}`);
  return { length: body.input.length - updates.length, updates };
}

function continues(next, earlier) {
  const within = next.updates.filter((update) => Number.parseInt(update, 10) < earlier.length);
  return (
    earlier.updates.every((update, index) => next.updates[index] === update) &&
    within.length <= earlier.updates.length
  );
}

/** Checks the five invariants on every request, and counts what it sees. */
export function createOracle() {
  const counts = {};
  const broken = [];
  const leftEarly = new Map();
  const count = (what) => Object.assign(counts, { [what]: (counts[what] ?? 0) + 1 });
  const check = (holds, what, id) => holds || broken.push(`${what} (${id})`);

  return {
    counts,
    count,
    broken,
    check,
    classifierSaw({ raw, headers }) {
      check(!raw.includes("Soak5ecret") && !raw.includes(CLIENT_KEY), "4: a secret reached the classifier");
      check(
        raw.length < 20_000 && headers.authorization === `Bearer ${JEV_KEY}`,
        "4: the classifier got too much",
      );
    },
    upstreamSaw(id, attempt, { raw, headers }, body, validationError) {
      if (leftEarly.has(id)) leftEarly.set(id, true);
      check(
        headers.authorization === `Bearer ${CLIENT_KEY}` && !JSON.stringify(headers).includes("x-jev"),
        "4: wrong headers upstream",
        id,
      );
      check(!validationError, `2: ${validationError?.message}`, id);
      if (!attempt) return;
      check(raw.toString().replace(OURS, "") === attempt.body, "2: the request changed", id);
      attempt.sent = outline(body);
    },
    leaving: (id, attempt) => leftEarly.set(id, attempt.sent !== undefined),
    /** A decision line. While the breaker is open no step waits, so a client cannot leave in time. */
    logged({ turn_id: id, source, fallback }) {
      count(`source ${source}`);
      if (leftEarly.get(id))
        check(fallback === "jev_circuit_open", "5: a generation began after its client left", id);
      if (fallback === "jev_circuit_open") leftEarly.delete(id);
    },
    /** `outage`: what the store could not do at some time during the request. */
    ended(id, attempt, { status, text, error }, talk, { outage, killed }) {
      count("requests");
      check(error !== "hung", "3: a request hung", id);
      const expected = Buffer.from(replyFor(id));
      if (status === 200)
        check(text.equals(error ? expected.subarray(0, text.length) : expected), "2: the reply changed", id);
      const excused = killed || attempt.client?.startsWith("leaves") || attempt.upstream;
      if (!excused)
        check(status === 200 && !error, `3: the agent was stopped by ${status ?? ""} ${error ?? ""}`, id);
      if (status !== 200 || error) count("ended by an injected fault");

      const { sent } = attempt;
      if (!sent) return;
      if (talk.last && !continues(sent, talk.last)) {
        // Only what was first sent during an outage may be lost, unless the store cannot be read right now.
        const excusable =
          outage === "read" || (talk.last !== talk.safe && (!talk.safe || continues(sent, talk.safe)));
        if (check(excusable, "1: the router caused a cache miss", id) === true)
          count("cache misses in a store outage");
      }
      talk.last = sent;
      if (!outage) talk.safe = sent;
    },
    scan(name, text) {
      for (const leak of [TEXT, SECRET, JEV_KEY, CLIENT_KEY, "dummy-password"])
        check(!text.includes(leak), `4: ${name} holds ${leak}`);
    },
  };
}
