import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { seeded } from "../../scripts/bench/conversation.ts";
import { rank } from "../../src/routing/effort.ts";
import { createPredictor } from "../../src/routing/prediction/predictor.ts";
import { extendHistory } from "../../src/routing/prediction/verdict-history.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";

const ALLOWED = ["low", "medium", "high", "xhigh", "max"];
const pick = (list, random) => list[Math.floor(random() * list.length)];

/** Each gives the verdict on a user's step number `n`. */
const VERDICTS = {
  independent: ({ random }) => pick(["low", "medium", "high", "high", "high", "max"], random),
  sticky: ({ random, last }) => (last && random() < 0.9 ? last : pick(ALLOWED, random)),
  alternating: ({ n }) => (n % 2 ? "low" : "high"),
  "suddenly changing": ({ total }) => ["low", "max", "medium"][Math.floor(total / 170) % 3],
  "set against the guess": ({ guess }) => (guess ? "max" : "low"),
  "set under the guess": ({ guess }) => (guess ? "low" : "high"),
};

/** Users take steps in random order. A background verdict comes up to `delay` steps late, or is `lost`. */
async function run(verdictOf, { seed = 1, steps = 600, users = 1, delay = 0, lost = 0, predictor }) {
  const random = seeded(seed);
  predictor ??= createPredictor(createMemoryStore(), "jev");
  const conversations = Array.from({ length: users }, (_, user) => ({ user, n: 0 }));
  const due = Array.from({ length: steps + delay }, () => []);
  const taken = [];
  for (let total = 0; total < steps; total++) {
    const conversation = pick(conversations, random);
    const { history, n } = conversation;
    const trigger = n % 20 === 0 ? "prompt" : pick(["read", "edit", "poll"], random);
    const step = { trigger, outputChars: 5000 * random(), calls: [] };
    const { effort, forecast, learn } = await predictor.predict({
      step,
      history,
      allowed: ALLOWED,
      mayGuess: true,
    });
    const verdict = verdictOf({ ...conversation, random, total, trigger, guess: effort });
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
  test("the budgets hold, with any number of users and with late or lost verdicts", async () => {
    const worlds = fc.record({
      seed: fc.nat(),
      users: fc.constantFrom(1, 5, 60),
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
