import { expect, test } from "vitest";
import { switchFor } from "../../src/auto/choose-model.ts";
import { promptEvidence } from "../../src/auto/tiers.ts";
import { modelOf } from "../../src/catalogue/models.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";

const IDS = { simple: "gpt-6.1-terra", medium: "gpt-6.1-sol", complex: "gpt-6-astra" };
const model = (tier, rest) => ({
  provider: "p",
  id: IDS[tier],
  window: 900_000,
  prices: modelOf(IDS[tier]).prices,
  ...rest,
});
const ALL = { simple: model("simple"), medium: model("medium"), complex: model("complex") };
const last = (tier, tokens, minutes = 1) => ({
  provider: "p",
  id: IDS[tier],
  tokens,
  ageMs: minutes * 60_000,
});

test.each([
  ["up, whatever is cached", "complex", {}, last("simple", 800_000), "complex"],
  ["down when the history is small", "simple", {}, last("medium", 8000), "simple"],
  ["down when cached reads cost more than the rewrite", "simple", {}, last("complex", 400_000), "simple"],
  ["down when the cache is cold", "simple", {}, last("medium", 400_000, 31), "simple"],
  ["not down from a large warm cache", "simple", {}, last("medium", 400_000), "medium", "warm_cache"],
  [
    "not down at unknown prices",
    "simple",
    { simple: model("simple", { prices: undefined }) },
    last("medium", 9),
    "medium",
    "warm_cache",
  ],
  [
    "not into too small a window",
    "simple",
    { simple: model("simple", { window: 99 }) },
    last("complex", 100, 60),
    "complex",
    "context_window",
  ],
  [
    "to medium for a missing model",
    "complex",
    { complex: undefined },
    undefined,
    "medium",
    "model_unavailable",
  ],
  [
    "nowhere without medium",
    "simple",
    { simple: undefined, medium: undefined },
    undefined,
    undefined,
    "fallback_unavailable",
  ],
])("moves %s", (_, tier, changed, reply, expected, reason = undefined) => {
  const next = switchFor(tier, { ...ALL, ...changed }, reply);
  expect([next.model?.id, next.reason]).toEqual([IDS[expected], reason]);
});

test("a prompt's evidence keeps the summary and the newest text, masked and within its size", () => {
  const earlier = [
    { by: "summary", text: "password=hunter2" },
    ...Array.from({ length: 99 }, (_, n) => ({ by: "user", text: `${n} is the number `.repeat(20) })),
  ];
  const seen = promptEvidence(
    { text: "fix it", attachments: 0, earlier },
    1000,
    createRedactor(() => []),
  );
  expect([seen.earlier[0].text.slice(0, 3), seen.earlier.at(-1)]).toEqual([
    "98 ",
    { by: "summary", text: "password=[redacted]" },
  ]);
  expect(seen.earlier.reduce((sum, { text }) => sum + text.length, seen.prompt.length)).toBeLessThanOrEqual(
    1005,
  );
});
