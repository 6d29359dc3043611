import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { bareRouter } from "../../test/support/bare-router.ts";
import { seeded } from "./conversation.ts";

const LABELS = ["low", "medium", "high"];
/** The cuts of a standard normal difficulty that give 7% low, 28% medium and 65% high. */
const CUTS = [-1.476, -0.385];
const WARM_UP = 400;

/**
 * Runs the real router against a simulated classifier. Difficulty keeps `persistence` of its value from step
 * to step, and is drawn anew for a prompt. A verdict is less sure near a cut, with noise.
 */
export async function simulate(persistence, steps, seed) {
  const random = seeded(seed);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  let answer;
  const { route } = bareRouter({ answer: () => answer });
  const wire = createResponsesWire();

  const totals = { routine: 0, repeats: 0, waited: 0, equal: 0, below: 0 };
  let input = [];
  let difficulty = 0;
  for (let step = -WARM_UP; step < steps; step++) {
    const prompt = input.length === 0 || random() < 0.1;
    const kept = prompt ? 0 : persistence;
    difficulty = kept * difficulty + Math.sqrt(1 - kept ** 2) * normal();
    const margin = Math.min(...CUTS.map((cut) => Math.abs(difficulty - cut)));
    const confidence = Math.min(1, Math.max(0, 0.3 + 0.7 * Math.tanh(margin) + 0.08 * normal()));
    const last = answer?.choice;
    answer = { choice: LABELS[CUTS.filter((cut) => difficulty > cut).length], confidence };

    const call_id = `call_${step}`;
    const round = [
      { type: "function_call", call_id, name: "read" },
      { type: "function_call_output", call_id, output: "ok" },
    ];
    input = prompt ? [{ role: "user", content: `prompt ${step}` }] : [...input, ...round];
    const body = Buffer.from(JSON.stringify({ model: "gpt-6-astra", input }));
    const { effort, source } = (await route(wire.read(body))).facts;
    // The reply takes longer than the classifier, so a background verdict is in before the next step.
    await new Promise(setImmediate);
    if (step < 0) continue;
    totals.routine += !prompt;
    totals.repeats += !prompt && answer.choice === last;
    totals.waited += source !== "predicted";
    totals.equal += effort === answer.choice;
    totals.below += LABELS.indexOf(effort) < LABELS.indexOf(answer.choice);
  }
  const { routine, repeats, waited, equal, below } = totals;
  return { repeats: repeats / routine, waited: waited / steps, equal: equal / steps, below: below / steps };
}
