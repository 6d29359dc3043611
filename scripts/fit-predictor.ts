// Fits the predictor's starting weights to labelled traffic, without its held-out third:
//   node scripts/fit-predictor.ts sessions.jsonl.gz
// scripts/bench/traffic.ts describes the file.
import { writeFileSync } from "node:fs";
import { isRoutine } from "../src/routing/decide/prediction/predictor.ts";
import { estimate, gradientsOf } from "../src/routing/decide/prediction/regression.ts";
import { extendHistory } from "../src/routing/decide/prediction/verdict-history.ts";
import { EFFORTS } from "../src/routing/effort.ts";
import { createSummarise } from "../src/routing/evidence/summarise-step.ts";
import { readLines } from "./bench/read-lines.ts";
import { replay } from "./bench/replay.ts";
import { isHeldOut, labelledPart } from "./bench/traffic.ts";

const TARGET = new URL("../src/routing/decide/prediction/starting-weights.ts", import.meta.url);
/** Pulls each weight toward zero, since there are only a few hundred steps. */
const PENALTY = 2;
const ROUNDS = 200;
const RATE = 0.5;
/** A row with no weight as large as this is left out. */
const SMALLEST = 0.5;

/** What the predictor knows at each step that it may guess, and the step's label. */
async function examplesIn(conversation) {
  const summarise = createSummarise();
  const route = (request, { toolFailed }) => ({ facts: summarise(request, toolFailed) });
  const examples = [];
  let history;
  for (const { facts: step, label, p } of await replay([conversation], route)) {
    if (history && isRoutine(step)) examples.push({ step, history, label });
    history = extendHistory(history, step, { effort: label, confidence: p ?? null });
  }
  return examples;
}

/** Gradient ascent on all examples at once, from zero, so that neither their order nor an earlier fit matters. */
export async function fitWeights(conversations) {
  const examples = (await Promise.all(conversations.map(examplesIn))).flat();
  const gradientsAt = (weights) =>
    examples.flatMap(({ step, history, label }) => [
      ...gradientsOf(estimate(weights, EFFORTS, step, history), label),
    ]);
  const weights = Object.fromEntries(gradientsAt({}).map(([name]) => [name, [0, 1]]));
  for (let round = 0; round < ROUNDS; round++)
    for (const [name, parts] of Map.groupBy(gradientsAt(weights), ([name]) => name)) {
      const [weight, before] = weights[name];
      const gradient = parts.reduce((sum, [, part]) => sum + part, -PENALTY * weight);
      const squares = before + gradient ** 2;
      weights[name] = [weight + (RATE * gradient) / Math.sqrt(squares), squares];
    }

  const rows = Map.groupBy(Object.keys(weights), (name) => name.split(": ")[0]);
  return [...rows]
    .map(([row, names]) => [row, names.map((name) => Number(weights[name][0].toFixed(1)))])
    .filter(([, values]) => values.length === 1 || values.some((value) => Math.abs(value) >= SMALLEST))
    .sort(([a], [b]) => a.localeCompare(b, "en"));
}

if (import.meta.main) {
  const [path] = process.argv.slice(2);
  if (!path) throw new Error("Usage: node scripts/fit-predictor.ts <sessions.jsonl.gz>");
  const conversations = labelledPart(readLines(path, "steps").filter((each) => !isHeldOut(each)));
  if (conversations.length === 0) throw new Error(`${path} has no labelled step to fit to.`);
  const key = (row) => (row.includes(" ") ? JSON.stringify(row) : row);
  const rows = (await fitWeights(conversations)).map(
    ([row, values]) => `  ${key(row)}: [${values.join(", ")}],`,
  );
  const lines = [
    "/** From scripts/fit-predictor.ts. A row has one weight for each effort, or one that all share. */",
    "export const STARTING_WEIGHTS: Readonly<Record<string, readonly number[]>> = {",
    ...rows,
    "};\n",
  ];
  writeFileSync(TARGET, lines.join("\n"));
}
