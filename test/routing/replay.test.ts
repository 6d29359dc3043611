import { expect, test } from "vitest";
import { seeded } from "../../scripts/bench/conversation.ts";
import { predictLabels } from "../../scripts/bench/traffic.ts";
import { fitWeights } from "../../scripts/fit-predictor.ts";
import { rank } from "../../src/routing/effort.ts";

const call = (name) => ({ name, arguments: "{}", chars: 1000, exit: null, error: false });
const conversation = (length, stepAt) => ({ host: "pi", steps: Array.from({ length }, stepAt) });

test("the replay has the default ceiling of the own effort, given or recorded", async () => {
  const random = seeded(1);
  const traffic = [
    conversation(100, () => ({
      label: random() < 0.5 ? "high" : "max",
      effort: "max",
      calls: [call("read")],
    })),
  ];
  // Under a ceiling of high, both labels are the same verdict.
  expect(await predictLabels(traffic, "medium")).toMatchObject({ equal: 1, waits: expect.closeTo(0.1, 1) });
  expect((await predictLabels(traffic)).waits).toBeGreaterThan(0.5);
});

test("fitted weights follow the labels, and not the weights that ship", async () => {
  const random = seeded(1);
  const tools = Array.from({ length: 40 }, () => (random() < 0.5 ? "read" : "edit"));
  const traffic = conversation(40, (_, n) => ({
    label: tools[n - 1] === "read" ? "low" : "high",
    calls: [call(tools[n])],
  }));
  const weights = Object.fromEntries(await fitWeights([traffic]));
  const likeliest = (row) => weights[row].indexOf(Math.max(...weights[row]));
  expect([likeliest("for calls that read"), likeliest("for calls that edit")]).toEqual([
    rank("low"),
    rank("high"),
  ]);
});
