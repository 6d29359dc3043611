// A failed check starts with the number of the invariant that it breaks: see docs/how-it-works.md.
import { forwarded, GATEWAYS, PLACINGS } from "./gateways.ts";
import { CLIENT_KEY, JEV_KEY, replyFor, SECRET } from "./services.ts";
import { outline, showUpdates as show, TEXT, WIRES } from "./wires.ts";

const DROP_BLOCK = ',"block_binding":{"prefix_mismatch_behavior":"drop_block"}';

const withoutRoutersEdits = ({ routersUpdate }, raw) =>
  raw
    .replace(new RegExp(`${routersUpdate},|,${routersUpdate}(?=(?:,${routersUpdate})*\\])`, "g"), "")
    .replace(DROP_BLOCK, "");

/** The share of undisturbed steps that must run at their verdict. It changes on 7% of steps, which no guess foresees. */
const MIN_SHARE_AT_VERDICT = 0.9;

/** Whether `next` starts with all of `earlier`, apart from updates that may give way. Conversations only grow. */
function keepsPrefix(next, earlier, mayGiveWay) {
  const within = next.updates.filter(
    ({ at }) => at < earlier.length || earlier.updates.some((update) => update.at === at),
  );
  const firstChange = earlier.updates.findIndex(
    ({ at, effort }, index) => within[index]?.at !== at || within[index].effort !== effort,
  );
  if (firstChange === -1) return within.length === earlier.updates.length;
  return earlier.updates.slice(firstChange).every(mayGiveWay);
}

/** Checks the six invariants on every request, and counts what it sees. */
export function createOracle() {
  const counts = {};
  const failures = [];
  /** By request id: what the upstream saw of it, and its line in the log. The two arrive in either order. */
  const observations = new Map();
  const stripChecks = new Map();
  const count = (what) => Object.assign(counts, { [what]: (counts[what] ?? 0) + 1 });

  function check(holds, what, id) {
    if (!holds) failures.push({ what, id });
    return holds;
  }

  function observed(id) {
    if (!observations.has(id)) observations.set(id, {});
    return observations.get(id);
  }

  function checkHeaders(headers, user, id) {
    const right =
      headers.authorization === `Bearer ${user.key}` && !JSON.stringify(headers).includes("x-jev");
    check(right, "4: wrong headers upstream", id);
  }

  function checkReply(step, { status, text, error }, killed) {
    const { id, faults } = step;
    check(error !== "hung", "3: a request hung", id);
    const expected = Buffer.from(replyFor(step));
    const injectedError = faults.upstream && status >= 500;
    // No fault excuses a refusal, under whichever status it comes.
    if (status && !injectedError) {
      const unchanged = text.equals(error ? expected.subarray(0, text.length) : expected);
      check(status === 200 && unchanged, `3: the client got a ${status} that is not the model's reply`, id);
    }
    const mayFail = killed || faults.client?.startsWith("leaves") || faults.upstream;
    check(mayFail || !error, `3: the agent was stopped by ${error}`, id);
    if (status !== 200 || error) count("ended by an injected fault");
  }

  function checkPrefix(step, conversation, { outage, killed }) {
    const { sent, refused } = observed(step.id);
    // A refusal counts even if no plainer request went out, and a killed proxy may have changed the record unseen.
    conversation.refusedSinceLast ||= refused !== undefined || killed;
    if (!sent) return;
    const { last, possibleRecords, refusedSinceLast } = conversation;
    // Only an update with no reply: if it was refused, or if it stands last, where the step's own must go.
    const mayGiveWay = ({ at }) =>
      at >= step.replyEnd && (refusedSinceLast || (at === sent.length && sent.updates.at(-1)?.at === at));

    const keeps = !last || keepsPrefix(sent, last, mayGiveWay);
    conversation.metOutage ||= Boolean(outage) || killed;
    check(!observed(step.id).wasStale || conversation.metOutage, "1: Claude lost its thinking", step.id);
    if (!keeps) {
      const excused =
        outage === "read" || possibleRecords.some((each) => keepsPrefix(sent, each, mayGiveWay));
      const change = `[${show(last.updates)}] became [${show(sent.updates)}]`;
      if (check(excused, `1: a cache miss where the gateway ${step.user.gateway.kind}: ${change}`, step.id))
        count("cache misses where a record could not be read, written or corrected");
    } else if (last && !keepsPrefix(sent, last, () => false)) count("updates with no reply that gave way");

    Object.assign(conversation, { last: sent, refusedSinceLast: false });
  }

  /** The requests that the conversation's next one may continue. With no fault, that is the last one alone. */
  function possibleRecordsAfter(step, { possibleRecords, answered }, outage) {
    const { sent, refused } = observed(step.id);
    // A refused update stays in the record until a plainer request is answered and the correction is stored.
    const uncorrected = outage || !answered ? refused : undefined;
    const added = [uncorrected, sent].flatMap((each) => (each ? { ...each, unsaved: Boolean(outage) } : []));
    if (outage || !sent) return [...possibleRecords, ...added];
    // What a proxy could not store stays in its memory, and loses only to the record of a longer history.
    return [...possibleRecords.filter(({ unsaved, length }) => unsaved && length === sent.length), ...added];
  }

  /** A repeat goes out as before, unless it is of an answered first request whose classifier failed. */
  function checkRepeat(id, { line, sent, refused, repeats }) {
    const earlier = observed(repeats);
    // The line of a repeat does not say whether the decision that it repeats was a fallback.
    if (!earlier.line || !sent || (earlier.first && earlier.line.source === "repeat")) return;
    if (earlier.first && earlier.line.fallback) {
      check(line.source !== "repeat", "3: one classifier failure decided a first request for good", id);
      count("first requests decided again");
    } else if (!refused)
      check(show(sent.updates) === show(earlier.sent.updates), "1: a repeat went out changed", id);
  }

  /** Where updates pass and the user has typed no effort, the verdict runs, or else a guess at it. */
  function checkVerdict(id, { line, ran, verdict }) {
    count("steps that could run at their verdict");
    if (ran === verdict) count("steps that ran at their verdict");
    else check(line?.source === "predicted", `the verdict was ${verdict} and ${ran} ran`, id);
  }

  function checkLine(id, { line, ran, gateway, sentAfterLeaving, attempts = [] }) {
    if (!sentAfterLeaving && line.outcome === "completed")
      check(line.sends === attempts.length, `the log says ${line.sends} sends of ${attempts.length}`, id);
    // While the breaker is open no step waits, so a client cannot leave in time.
    if (sentAfterLeaving)
      check(line.fallback === "jev_circuit_open", "5: a generation began after its client left", id);
    if (ran && line.outcome === "completed")
      check(
        line.effort === ran,
        `6: the log says ${line.effort} and ${ran} ran, where the gateway ${gateway}`,
        id,
      );
  }

  return {
    counts,
    count,
    failures,
    check,
    observations,
    classifierSaw({ raw, headers }) {
      check(!raw.includes("Soak5ecret") && !raw.includes(CLIENT_KEY), "4: a secret reached the classifier");
      check(raw.length < 20_000, "4: the classifier got too much");
      check(headers.authorization === `Bearer ${JEV_KEY}`, "4: the classifier got the wrong key");
    },
    stripCheckSeen({ raw, headers }, user) {
      count("checks for stripped updates");
      stripChecks.set(user.model, (stripChecks.get(user.model) ?? 0) + 1);
      checkHeaders(headers, user);
      check(!raw.includes(TEXT), "4: the check for stripped updates holds a user's text");
    },
    /** `step` is missing if its client has gone. */
    upstreamSaw(id, step, { raw, headers }, body, { refused, isStale }) {
      const seen = observed(id);
      if (seen.left) seen.sentAfterLeaving = true;
      if (!step) return;
      const { user, statedEffort, refusal } = step;
      const { wire, gateway } = user;
      const invalid = wire.validationError(body, headers);
      check(!invalid, `2: ${invalid}`, id);
      checkHeaders(headers, user, id);
      check(withoutRoutersEdits(wire, raw.toString()) === step.body, "2: the request changed", id);
      const sent = outline(wire, body);
      seen.attempts = [
        ...(seen.attempts ?? []),
        `[${show(sent.updates)}]${refused || isStale ? " refused" : ""}`,
      ];
      check(seen.attempts.length <= 3, "3: a request was sent more than three times", id);
      if (isStale) seen.wasStale = true;
      if (refused) {
        seen.refused ??= sent;
        count(`refusals where the gateway ${gateway.kind}`);
        count(`refusals as ${refusal.placing}`);
      }
      if (refused || isStale) return;
      // After a 500 the record is that of the first request, since no other worked.
      if (seen.sent)
        return void check(step.faults.upstream === "error", "3: an answered request was sent again", id);
      const read = forwarded(user, body);
      const ran = wire.effortOf(read);
      Object.assign(seen, { sent, ran, gateway: gateway.kind });
      step.signature = `[${show(outline(wire, read).updates)}]`;
      if (wire === WIRES.CLAUDE) count("requests to Claude");
      if (statedEffort && check(ran === statedEffort, `6: ${ran} ran in place of the user's effort`, id))
        count("efforts that users stated");
    },
    clientLeaves(id) {
      const seen = observed(id);
      Object.assign(seen, { left: true, sentAfterLeaving: Boolean(seen.sent || seen.refused) });
    },
    logged(line) {
      const { turn_id: id, source, reason, fallback, effort, outcome, sends } = line;
      count(`source ${source}`);
      check(!observed(id).line, "a request has two log lines", id);
      observed(id).line = { source, reason, fallback, effort, outcome, sends };
    },
    /** `outage` is what the store could not do at some time during the request: "read" or "write". */
    ended(step, result, conversation, { outage, proxy, circumstances }) {
      const { killed } = proxy;
      count("requests");
      const { user, kind, faults, isTyped } = step;
      const takesVerdict = kind === "prompt" || (kind === "tool result" && user.wire === WIRES.GPT);
      const isUndisturbed = !outage && !isTyped && !faults.classifier;
      const verdict = takesVerdict && isUndisturbed && user.gateway.kind === "passes updates" && step.verdict;
      Object.assign(observed(step.id), { circumstances, verdict, proxy });
      const { refused } = observed(step.id);
      // If a correction was never stored, the other proxy replays an update that is refused, and three tries fail.
      conversation.isOver = conversation.mayBeUncorrected && refused && !observed(step.id).sent;
      conversation.mayBeUncorrected ||= refused && (outage || killed);
      if (conversation.isOver)
        return void count("refusals that reached a client after a correction was lost");
      checkReply(step, result, killed);
      checkPrefix(step, conversation, { outage, killed });
      const isCertain = !outage && conversation.possibleRecords.length === 1;
      const repeats = step.kind === "repeat" && isCertain ? conversation.lastAnsweredId : undefined;
      conversation.possibleRecords = possibleRecordsAfter(step, conversation, outage);
      Object.assign(observed(step.id), { repeats, first: step.replyEnd === 0 });
      conversation.lastAnsweredId = conversation.answered && !outage ? step.id : undefined;
    },
    /** The checks that need every log line. */
    finish() {
      for (const [id, seen] of observations) {
        // A proxy that is killed takes its last lines with it.
        if (seen.attempts && !seen.proxy.killed) check(seen.line, "a request has no log line", id);
        if (seen.line) checkLine(id, seen);
        const metOutage = /timeout|circuit_open/.test(seen.line?.fallback);
        if (seen.verdict && seen.ran && !metOutage && !seen.proxy.killed) checkVerdict(id, seen);
        if (seen.line && seen.repeats) checkRepeat(id, seen);
      }
      const share =
        counts["steps that ran at their verdict"] / counts["steps that could run at their verdict"];
      check(
        share >= MIN_SHARE_AT_VERDICT,
        `only ${Math.round(100 * share)}% of the steps ran at their verdict`,
      );
      // Two proxies that meet a model at the same moment may each make the check.
      for (const [name, times] of stripChecks)
        check(times <= 2, `the weekly check for stripped updates was made ${times} times`, name);
      const refusing = GATEWAYS.filter(({ kind }) => kind.startsWith("refuses"));
      for (const what of [
        ...refusing.map(({ kind }) => `refusals where the gateway ${kind}`),
        ...Object.keys(PLACINGS).map((placing) => `refusals as ${placing}`),
        "checks for stripped updates",
        "efforts that users stated",
        "requests to Claude",
      ])
        check(what in counts, `the run was too short to have any ${what}`);
    },
    scan(name, text) {
      for (const leak of [TEXT, SECRET, JEV_KEY, CLIENT_KEY, "dummy-password"])
        check(!text.includes(leak), `4: ${name} holds ${leak}`);
    },
  };
}
