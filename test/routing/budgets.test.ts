import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/bench/conversation.ts";
import { createPredictor } from "../../src/routing/decide/prediction/predictor.ts";
import { extendHistory } from "../../src/routing/decide/prediction/verdict-history.ts";
import { clamp, EFFORTS, rank } from "../../src/routing/effort.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";

const ALLOWED = ["low", "medium", "high", "xhigh", "max"];
const RANGES = [
  ALLOWED,
  EFFORTS,
  ["none", "low"],
  ["low", "medium"],
  ["low", "medium", "high"],
  ["high", "xhigh"],
];
const pick = (list, random) => list[Math.floor(random() * list.length)];

function stepAfter(trigger, ...outputs) {
  const calls = outputs.map((outputChars) => ({ latest: true, kinds: [trigger], outputChars }));
  return { trigger, outputChars: outputs.reduce((a, b) => a + b), calls };
}

/** Each gives the verdict on a user's step number `n`. */
const VERDICTS = {
  independent: ({ random }) => pick(["low", "medium", "high", "high", "high", "max"], random),
  random: ({ random }) => pick(EFFORTS, random),
  "mostly high": ({ random }) => (random() < 0.65 ? "high" : pick(["low", "medium", "medium"], random)),
  sticky: ({ random, last }) => (last && random() < 0.9 ? last : pick(ALLOWED, random)),
  alternating: ({ n }) => (n % 2 ? "low" : "high"),
  "suddenly changing": ({ total }) => ["low", "max", "medium"][Math.floor(total / 170) % 3],
  "set against the guess": ({ guess }) => (guess ? "max" : "low"),
  "set under the guess": ({ guess }) => (guess ? "low" : "high"),
};

/**
 * Users take steps in random order, and each turn has one of `ranges`. A background verdict comes up to `delay`
 * steps late, or is `lost`.
 */
async function run(verdictOf, world) {
  const { seed = 1, steps = 600, users = 1, delay = 0, lost = 0, ranges = [ALLOWED] } = world;
  const { predictor = createPredictor(createMemoryStore(), "jev") } = world;
  const random = seeded(seed);
  const conversations = Array.from({ length: users }, (_, user) => ({ user, n: 0 }));
  const due = Array.from({ length: steps + delay }, () => []);
  const taken = [];
  for (let total = 0; total < steps; total++) {
    const conversation = pick(conversations, random);
    const { history, n } = conversation;
    const trigger = n % 20 === 0 ? "prompt" : pick(["read", "edit", "poll"], random);
    if (trigger === "prompt") conversation.allowed = pick(ranges, random);
    const { allowed } = conversation;
    const step = stepAfter(trigger, 5000 * random());
    const { effort, forecast, learn } = await predictor.predict({
      step,
      history,
      allowed,
      mayGuess: true,
    });
    const verdict = clamp(verdictOf({ ...conversation, random, total, trigger, guess: effort }), allowed);
    Object.assign(conversation, { n: n + 1, last: verdict, history: extendHistory(history, forecast) });
    taken.push({
      user: conversation.user,
      guessed: !!effort,
      short: rank(verdict) - rank(effort ?? verdict),
    });

    const arrive = () => {
      learn(verdict);
      if (conversation.n === n + 1)
        conversation.history = extendHistory(history, forecast, { effort: verdict, confidence: 0.7 });
    };
    if (!effort) arrive();
    else if (random() >= lost) due[total + Math.floor(random() * (delay + 1))].push(arrive);
    for (const late of due[total]) late();
  }
  await predictor.save();
  return taken;
}

const shareGuessed = (taken) => taken.filter(({ guessed }) => guessed).length / taken.length;

/** They must hold after every step, and not only at the end. */
function expectWithinBudgets(taken) {
  const spent = { below: 0, twoBelow: 0, drift: 0 };
  const overspent = taken.findIndex(({ short }, index) => {
    const steps = Math.max(200, index + 1);
    spent.below += short >= 1;
    spent.twoBelow += short >= 2;
    spent.drift += short;
    return spent.below > 0.04 * steps || spent.twoBelow > 0.01 * steps || Math.abs(spent.drift) > 0.1 * steps;
  });
  expect(overspent, JSON.stringify(spent)).toBe(-1);
}

describe.each(Object.entries(VERDICTS))("on verdicts that are %s", (_, verdictOf) => {
  test("the budgets hold, with any users and ranges of effort, and with late or lost verdicts", async () => {
    const worlds = fc.record({
      seed: fc.nat(),
      users: fc.constantFrom(1, 5, 60),
      ranges: fc.constantFrom([ALLOWED], RANGES),
      delay: fc.constantFrom(0, 3, 100),
      lost: fc.constantFrom(0, 0, 0.1, 1),
    });
    await fc.assert(
      fc.asyncProperty(worlds, async (world) => expectWithinBudgets(await run(verdictOf, world))),
      { seed: 1, numRuns: 12 },
    );
  });
});

test.each([
  ["sticky", VERDICTS.sticky, 0.25],
  ["alternating", VERDICTS.alternating, 0.7],
  ["given by the trigger", ({ trigger }) => (trigger === "read" ? "high" : "low"), 0.7],
])("verdicts that are %s are learned", async (_, verdictOf, share) => {
  expect(shareGuessed(await run(verdictOf, { users: 5, steps: 1500 }))).toBeGreaterThan(share);
});

test("verdicts that a low ceiling held down do not pull down the guesses under a higher one", async () => {
  const predictor = createPredictor(createMemoryStore(), "jev");
  const verdictOf = ({ trigger }) => (trigger === "read" ? "high" : "low");
  await run(verdictOf, { predictor, ranges: [["low", "medium"]] });
  const taken = await run(verdictOf, { predictor, ranges: [["low", "medium", "high"]], steps: 40 });
  expect(taken.filter(({ short }) => short > 0)).toEqual([]);
  expect(shareGuessed(taken)).toBeGreaterThan(0.6);
});

describe("with what 0.2.0 stored", () => {
  const verdicts = (...efforts) => ({
    efforts,
    confidence: 0.7,
    lastTrigger: "read",
    byTrigger: {},
    shortfalls: 0,
  });

  async function guess(step, history, spent) {
    const store = createMemoryStore();
    const ledger = { steps: 500, routineSteps: 400, below: 5, twoBelow: 1, driftUp: 30, driftDown: -30 };
    store.write("prediction jev", { ledger: { ...ledger, ...spent }, weights: { medium: [2, 25] } });
    const input = { step, history, allowed: ["low", "medium", "high"], mayGuess: true };
    return (await createPredictor(store, "jev").predict(input)).effort;
  }

  test("guessing goes on at once, from the starting weights", async () => {
    expect(await guess(stepAfter("read", 9000, 9000), verdicts("high", "low"))).toBe("high");
    expect(await guess(stepAfter("poll", 40), verdicts("low", "low"))).toBe("low");
  });

  test("verdicts above today's ceiling count as the ceiling", async () => {
    expect(await guess(stepAfter("read", 9000), verdicts("max", "max", "max"))).toBe("high");
  });

  test("a spent budget stays spent", async () => {
    expect(await guess(stepAfter("poll", 40), verdicts("low", "low"), { twoBelow: 5 })).toBeUndefined();
  });
});

test("a conversation whose guesses keep falling short stops being guessed, and the others go on", async () => {
  const verdictOf = ({ user, random }) => (user === 0 && random() < 0.3 ? "high" : "medium");
  const taken = (await run(verdictOf, { users: 20, steps: 4000 })).slice(1000);
  expect(shareGuessed(taken.filter(({ user }) => user === 0))).toBeLessThan(0.1);
  expect(shareGuessed(taken.filter(({ user }) => user !== 0))).toBeGreaterThan(0.9);
});

test("a restart brings no new budget", async () => {
  const store = createMemoryStore();
  const taken = [];
  for (let seed = 0; seed < 20; seed++)
    taken.push(
      ...(await run(VERDICTS["set against the guess"], {
        seed,
        steps: 50,
        predictor: createPredictor(store, "jev"),
      })),
    );
  expect(shareGuessed(taken)).toBeGreaterThan(0);
  expectWithinBudgets(taken);
});

test("processes that share a store add up their steps and their spending", async () => {
  const store = createMemoryStore();
  const replicas = [createPredictor(store, "jev"), createPredictor(store, "jev")];
  const taken = [];
  for (let seed = 0; seed < 10; seed++)
    taken.push(...(await run(VERDICTS.sticky, { seed, steps: 100, predictor: replicas[seed % 2] })));
  const below = taken.filter(({ short }) => short > 0).length;
  expect(below).toBeGreaterThan(0);
  expect(store.read("prediction jev").ledger).toMatchObject({ steps: 1000, below });
});
