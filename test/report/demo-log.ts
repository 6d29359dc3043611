import { closeSync, openSync, writeSync } from "node:fs";

/** A valid line, with any fields replaced. */
export const record = (fields = {}) => ({
  v: 1,
  ts: "2027-01-01T09:00:00.000Z",
  event: "JevDecision",
  request_id: "00000000-0000-4000-8000-000000000000",
  session: "ses_a",
  turn_id: "msg_a",
  kind: "step",
  model: "gpt-6-astra",
  effort: "high",
  previous_effort: "high",
  source: "jev",
  reason: null,
  verdict: "high",
  confidence: 0.9,
  jev_latency_ms: 200,
  waited_ms: 200,
  duration_ms: 5000,
  fallback: null,
  jev_error_category: null,
  lineage_status: "preserved",
  history_updates_replayed: 0,
  outcome: "completed",
  input_tokens: 10_000,
  cached_input_tokens: 9000,
  cache_write_tokens: 0,
  cache_write_long_tokens: 0,
  output_tokens: 1000,
  reasoning_tokens: 500,
  trigger: "other",
  own_effort: null,
  agent: null,
  parent_session: null,
  arm: null,
  compare_with: null,
  compared_turn: null,
  ...fields,
});

export const jsonLines = (records) => records.map((each) => `${JSON.stringify(each)}\n`).join("");

const REASONING = { low: 60, medium: 350, high: 1400 };
const DRAWS = ["low", "low", "low", "medium", "medium", "medium", "high", "high", "high"];
const TOOL_TRIGGERS = ["read", "read", "read", "search", "edit", "edit", "check", "bookkeeping"];

/** Numbers between 0 and 1. The same seed gives the same ones. */
export const seededRandom = (seed) => () => {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
};

export const normal = (random) => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());

/** A made-up conversation of 60 steps, at an own effort of `medium`. Long turns start with a subagent. */
function* demoSteps(conversation, random, compareWith) {
  const session = `ses_demo_${conversation}`;
  for (let turn = 1, left = 60; left > 0; turn++) {
    const arm = random() < 0.5 ? "routed" : "fixed";
    const length = Math.min(left, Math.ceil(4 * Math.exp(0.9 * normal(random))));
    const drawn = compareWith && {
      arm,
      compare_with: compareWith,
      compared_turn: `${conversation}c0ffee0ddba11.${turn}decade0f1ce5`,
    };
    for (let step = 0; step < length; step++) {
      const tool = random() < 0.2 ? "failure" : TOOL_TRIGGERS[Math.floor(random() * TOOL_TRIGGERS.length)];
      const bySubagent = length > 12 && step > 0 && step < 7;
      yield {
        ...drawn,
        session: bySubagent ? `${session}_${turn}` : session,
        parent_session: bySubagent ? session : null,
        turn_id: `msg_${turn}`,
        agent: bySubagent ? "explore" : turn === 1 ? "plan" : "build",
        trigger: step === (bySubagent ? 1 : 0) ? "prompt" : tool,
        outcome: step === length - 1 && random() < 0.06 ? "cancelled" : "completed",
      };
    }
    left -= length;
  }
}

/** A window that fills evenly to 70%. */
function quotaAt(time, minutes) {
  const length = minutes * 60_000;
  return {
    window_minutes: minutes,
    used_percent: Math.floor((70 * (time % length)) / length),
    resets_at: new Date(time - (time % length) + length).toISOString(),
  };
}

function* demoRecords(seed, compareWith) {
  const random = seededRandom(seed);
  let time = Date.parse("2027-01-01T09:00Z");
  for (let conversation = 1; ; conversation++, time += 7_200_000) {
    const latest = new Map();
    let verdict = "high";
    for (const step of demoSteps(conversation, random, compareWith)) {
      const previous = latest.get(step.session) ?? { input: 0, effort: null };
      const fixed = step.arm === "fixed";
      const routine = !fixed && step.trigger !== "prompt" && step.trigger !== "failure";
      if (random() < (routine ? 0.06 : 0.9)) verdict = DRAWS[Math.floor(random() * DRAWS.length)];
      const failed = !fixed && !routine && random() < 0.04;
      const effort = routine ? previous.effort : fixed ? compareWith : failed ? "medium" : verdict;
      const latency = fixed ? null : failed ? 4000 : Math.round(150 + 400 * random() ** 3);
      const waited = routine || fixed ? 0 : latency;
      const reasoning = Math.round(REASONING[effort] * (0.5 + random()));
      const paused = step.trigger === "prompt" && !step.parent_session && random() < 0.04;
      if (paused) time += 2_400_000;
      const cached = paused || random() < 0.002 ? 0 : previous.input;
      const duration = 1500 + reasoning * 14 + waited;
      const input = previous.input === 0 ? 9000 : previous.input + Math.round(300 + 2000 * random());
      yield record({
        ...step,
        ts: new Date(time).toISOString(),
        model: conversation % 3 ? "gpt-6-astra" : "gpt-6-sol",
        effort,
        previous_effort: previous.effort,
        own_effort: "medium",
        source: fixed ? "pinned" : routine ? "predicted" : failed ? "fallback" : "jev",
        verdict: fixed || failed ? null : verdict,
        fallback: failed ? "jev_timeout" : null,
        jev_latency_ms: latency,
        waited_ms: waited,
        duration_ms: duration,
        lineage_status: previous.input === 0 ? "new" : "preserved",
        input_tokens: input,
        cached_input_tokens: cached,
        cache_write_tokens: input - cached,
        output_tokens: reasoning + 180,
        reasoning_tokens: reasoning,
        service_tier: "default",
        quota: [300, 10_080].map((minutes) => quotaAt(time, minutes)),
        sends: 1,
      });
      latest.set(step.session, { input, effort });
      time += duration + 2000;
    }
  }
}

export function writeDemoLog(path, lines, { seed = 20270101, compareWith = null } = {}) {
  const file = openSync(path, "w");
  const records = demoRecords(seed, compareWith);
  for (let left = lines; left > 0; left -= 1000)
    writeSync(file, jsonLines(Array.from({ length: Math.min(left, 1000) }, () => records.next().value)));
  closeSync(file);
  return path;
}
