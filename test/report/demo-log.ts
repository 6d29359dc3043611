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
  ...fields,
});

export const jsonLines = (records) => records.map((each) => `${JSON.stringify(each)}\n`).join("");

const REASONING = { low: 60, medium: 350, high: 1400, xhigh: 3600 };
const DRAWS = ["low", "low", "low", "medium", "medium", "medium", "high", "high", "xhigh"];

/** Made-up conversations of 60 steps. The same seed gives the same lines. */
function* demoRecords(seed) {
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  let time = Date.parse("2027-01-01T09:00Z");
  for (let conversation = 1; ; conversation++, time += 900_000) {
    let [input, previous, verdict] = [0, null, "high"];
    for (let step = 0; step < 60; step++) {
      const routine = step > 0 && random() < 0.7;
      if (step > 0 && random() < (routine ? 0.06 : 0.9)) verdict = DRAWS[Math.floor(random() * DRAWS.length)];
      const failed = !routine && random() < 0.04;
      const effort = routine ? previous : failed ? "high" : verdict;
      const latency = failed ? 4000 : Math.round(150 + 400 * random() ** 3);
      const reasoning = Math.round(REASONING[effort] * (0.5 + random()));
      const cached = random() < 0.015 ? 0 : input;
      const duration = 1500 + reasoning * 14 + (routine ? 0 : latency);
      input += step === 0 ? 9000 : Math.round(300 + 2000 * random());
      yield record({
        ts: new Date(time).toISOString(),
        session: `ses_demo_${conversation}`,
        model: conversation % 3 ? "gpt-6-astra" : "gpt-6-sol",
        effort,
        previous_effort: previous,
        source: routine ? "predicted" : failed ? "fallback" : "jev",
        verdict: failed ? null : verdict,
        fallback: failed ? "jev_timeout" : null,
        jev_latency_ms: latency,
        waited_ms: routine ? 0 : latency,
        duration_ms: duration,
        lineage_status: step === 0 ? "new" : "preserved",
        input_tokens: input,
        cached_input_tokens: cached,
        cache_write_tokens: input - cached,
        output_tokens: reasoning + 180,
        reasoning_tokens: reasoning,
      });
      previous = effort;
      time += duration + 2000;
    }
  }
}

export function writeDemoLog(path, lines, seed = 20270101) {
  const file = openSync(path, "w");
  const records = demoRecords(seed);
  for (let left = lines; left > 0; left -= 1000)
    writeSync(file, jsonLines(Array.from({ length: Math.min(left, 1000) }, () => records.next().value)));
  closeSync(file);
  return path;
}
