import { createHash } from "node:crypto";
import { rules } from "../../src/classifiers/rules.ts";
import { clamp, rank } from "../../src/routing/effort.ts";
import { TRIGGERS } from "../../src/routing/evidence/trigger.ts";
import { bareRouter } from "../../test/support/bare-router.ts";
import { seeded } from "./conversation.ts";
import { median, percent, shareOf, table } from "./figures.ts";
import { readLines } from "./read-lines.ts";
import { replay } from "./replay.ts";

/** `bareRouter` lifts the ceiling for the tests. The figures are for a user who has set nothing. */
const DEFAULTS = { maxEffort: undefined };
const SHUFFLES = 15;

const sum = (list, amountOf) => list.reduce((total, each) => total + amountOf(each), 0);
const reasoningOf = (steps) => sum(steps, (step) => step.reasoning ?? 0);

/** A third of the conversations, to which nothing may be fitted or tuned. */
export function isHeldOut(conversation) {
  return BigInt(`0x${createHash("sha256").update(JSON.stringify(conversation)).digest("hex")}`) % 3n === 0n;
}

/** Each conversation up to its first step without a label. */
export function labelledPart(conversations) {
  return conversations
    .map((each) => {
      const end = each.steps.findIndex((step) => !step.label);
      return { ...each, steps: end === -1 ? each.steps : each.steps.slice(0, end) };
    })
    .filter(({ steps }) => steps.length > 0);
}

async function withRules(part, conversations) {
  const rows = [
    [
      "Own effort",
      "Steps above it",
      "Steps below it",
      "Their share of the reasoning",
      "At low, labelled high or above",
    ],
  ];
  let steps;
  for (const own of ["medium", "high"]) {
    const { route } = bareRouter({ answer: rules.ask, options: { ...DEFAULTS, predict: false } });
    steps = await replay(conversations, route, own);
    const isBelow = ({ facts }) => rank(facts.effort) < rank(own);
    const labelled = steps.filter((step) => step.label);
    const shares = [
      shareOf(steps, ({ facts }) => rank(facts.effort) > rank(own)),
      shareOf(steps, isBelow),
      reasoningOf(steps.filter(isBelow)) / reasoningOf(steps),
      shareOf(labelled, ({ facts, label }) => facts.effort === "low" && rank(label) >= rank("high")),
    ];
    rows.push([own, ...shares.map(percent)]);
  }
  table(`${part}: the rules, on ${steps.length} steps of ${conversations.length} conversations`, rows);

  table("What those steps answer", [
    ["Trigger", "Steps", "Reasoning"],
    ...TRIGGERS.map((trigger) => {
      const some = steps.filter(({ facts }) => facts.trigger === trigger);
      return [trigger, percent(some.length / steps.length), percent(reasoningOf(some) / reasoningOf(steps))];
    }),
  ]);
}

/**
 * Replays the labelled steps from a cold start. The classifier answers with each step's label, or with the
 * nearest effort that it is offered.
 */
export async function predictLabels(conversations, ownEffort) {
  let step;
  const verdicts = [];
  function answer({ choices }) {
    verdicts.push(clamp(step.label, Object.keys(choices)));
    return { choice: verdicts.at(-1), confidence: step.p ?? null };
  }
  const { route } = bareRouter({ answer, options: DEFAULTS });
  const steps = await replay(conversations, route, ownEffort, (next) => {
    step = next;
  });
  if (verdicts.length !== steps.length) throw new Error("Some step did not ask the classifier exactly once.");
  const shortfalls = steps.map(({ facts }, index) => rank(verdicts[index]) - rank(facts.effort));
  return {
    waits: shareOf(steps, ({ facts }) => facts.source !== "predicted"),
    equal: shareOf(shortfalls, (short) => short === 0),
    below: shareOf(shortfalls, (short) => short >= 1),
    twoBelow: shareOf(shortfalls, (short) => short >= 2),
    drift: -sum(shortfalls, (short) => short) / steps.length,
  };
}

/** A run's result depends on the order of its conversations, so one order alone would mislead. */
async function waitsWhenShuffled(conversations, ownEffort) {
  const random = seeded(1);
  const waits = [];
  for (let n = 0; n < SHUFFLES; n++) {
    const places = new Map(conversations.map((each) => [each, random()]));
    const shuffled = conversations.toSorted((a, b) => places.get(a) - places.get(b));
    waits.push((await predictLabels(shuffled, ownEffort)).waits);
  }
  return `${percent(median(waits))} (${percent(Math.min(...waits))} to ${percent(Math.max(...waits))})`;
}

async function withPredictor(part, conversations) {
  if (conversations.length === 0) return console.log(`\n${part}: no step has a label for the predictor.`);
  const rows = [
    [
      "Own effort",
      "Wait",
      "At the verdict",
      "Below it",
      "Two below",
      "Mean effort − mean verdict",
      `Wait, in ${SHUFFLES} other orders`,
    ],
  ];
  for (const own of ["low", "medium", "high", undefined]) {
    const { drift, ...shares } = await predictLabels(conversations, own);
    const shuffled = await waitsWhenShuffled(conversations, own);
    rows.push([own ?? "As recorded", ...Object.values(shares).map(percent), drift.toFixed(3), shuffled]);
  }
  const count = sum(conversations, ({ steps }) => steps.length);
  table(`${part}: the predictor from a cold start, on ${count} model-labelled steps`, rows);
}

/**
 * Replays recorded conversations through the real router. The file is JSON Lines, gzipped or not. A line has `host`
 * (`opencode`, `codex` or `pi`) and `steps`. A step has `prompt` (whether the user typed before it), `reasoning`
 * (tokens), its `calls`, and optionally its `effort` and a `label` with its probability `p`. A call has `name`,
 * `arguments`, `chars` (the output's length), `exit` (or null) and `error`.
 */
export async function traffic(path) {
  const conversations = readLines(path, "steps");
  for (const [part, some] of Object.entries({
    All: conversations,
    "Held out": conversations.filter(isHeldOut),
  })) {
    await withRules(part, some);
    await withPredictor(part, labelledPart(some));
  }
}
