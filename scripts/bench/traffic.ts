import { rules } from "../../src/classifiers/rules.ts";
import { rank } from "../../src/routing/effort.ts";
import { TRIGGERS } from "../../src/routing/evidence/trigger.ts";
import { bareRouter } from "../../test/support/bare-router.ts";
import { percent, shareOf, table } from "./figures.ts";
import { readLines } from "./read-lines.ts";
import { replay } from "./replay.ts";

const sum = (list, amountOf) => list.reduce((total, each) => total + amountOf(each), 0);
const reasoningOf = (steps) => sum(steps, (step) => step.reasoning ?? 0);

async function withRules(conversations) {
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
    const { route } = bareRouter({ answer: rules.ask, options: { predict: false } });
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
  table(`The rules, on ${steps.length} steps of ${conversations.length} conversations`, rows);

  table("What those steps answer", [
    ["Trigger", "Steps", "Reasoning"],
    ...TRIGGERS.map((trigger) => {
      const some = steps.filter(({ facts }) => facts.trigger === trigger);
      return [trigger, percent(some.length / steps.length), percent(reasoningOf(some) / reasoningOf(steps))];
    }),
  ]);
}

/** Replays the labelled steps from a cold start, with each step's label as the classifier's verdict. */
export async function predictLabels(conversations) {
  let answer;
  const { route } = bareRouter({ answer: () => answer });
  const steps = await replay(conversations, route, "medium", ({ label, p }) => {
    answer = { choice: label, confidence: p ?? null };
  });
  const shortBy = ({ facts, label }) => rank(label) - rank(facts.effort);
  return {
    waits: shareOf(steps, ({ facts }) => facts.source !== "predicted"),
    equal: shareOf(steps, (step) => shortBy(step) === 0),
    below: shareOf(steps, (step) => shortBy(step) >= 1),
    twoBelow: shareOf(steps, (step) => shortBy(step) >= 2),
    drift: -sum(steps, shortBy) / steps.length,
  };
}

async function withPredictor(conversations) {
  const labelled = conversations
    .map((each) => {
      const end = each.steps.findIndex((step) => !step.label);
      return { ...each, steps: end === -1 ? each.steps : each.steps.slice(0, end) };
    })
    .filter(({ steps }) => steps.length > 0);
  if (labelled.length === 0) return console.log("\nNo step has a label, so the predictor is not measured.");

  const rows = [
    ["Order", "Steps that wait", "At the verdict", "Below it", "Two below", "Mean effort − mean verdict"],
  ];
  for (const [order, list] of Object.entries({
    "As in the file": labelled,
    Reversed: labelled.toReversed(),
  })) {
    const { drift, ...shares } = await predictLabels(list);
    rows.push([order, ...Object.values(shares).map(percent), drift.toFixed(3)]);
  }
  table(
    `The predictor from a cold start, on ${sum(labelled, ({ steps }) => steps.length)} model-labelled steps`,
    rows,
  );
}

/** Replays recorded conversations through the real router. docs/performance.md describes the file. */
export async function traffic(path) {
  const conversations = readLines(path, "steps");
  await withRules(conversations);
  await withPredictor(conversations);
}
