import * as fc from "fast-check";
import { expect, test } from "vitest";
import { listCost } from "../../src/catalogue/cost.ts";
import { nameToLookUp } from "../../src/catalogue/model-name.ts";
import { CLAUDE_MODELS, claudeModel, GPT_MODELS, gptModel, modelOf } from "../../src/catalogue/models.ts";

const LISTED = [...GPT_MODELS, ...CLAUDE_MODELS];
const COUNTS = { input: 1000, cached: 0, written: 0, writtenLong: 0, output: 0 };

test.each([
  ["us.anthropic.claude-opus-5-5", "claude-opus-5-5"],
  ["us-gov.anthropic.claude-opus-5-v1:0", "claude-opus-5"],
  ["anthropic.claude-fable-5-1-20260901-v1:0", "claude-fable-5-1"],
  ["arn:aws:bedrock:us-east-1:1:inference-profile/global.anthropic.claude-haiku-5-5", "claude-haiku-5-5"],
  ["claude-sonnet-5-5@default", "claude-sonnet-5-5"],
  ["claude-opus-5@20260801", "claude-opus-5"],
  ["claude-opus-5-20260801", "claude-opus-5"],
  ["anthropic/claude-opus-5.5:nitro", "claude-opus-5-5"],
  ["anthropic-claude-5.5-haiku", "claude-haiku-5-5"],
  ["Claude-Opus-5.6[1m]", "claude-opus-5-6"],
  ["openai.gpt-6-sol", "gpt-6-sol"],
  ["global.openai.gpt-6.1-sol", "gpt-6.1-sol"],
  ["auto/openai/GPT-6-Luna", "gpt-6-luna"],
  ["gpt-6-astra-2026-09-03", "gpt-6-astra"],
  ["gpt-6-1-sol", "gpt-6.1-sol"],
  ["openai-gpt-61-terra", "gpt-6.1-terra"],
  ["gpt-6-sol@eu", "gpt-6-sol"],
  ["gpt-6-sol(8192)", "gpt-6-sol"],
])("%s is the listed %s", (name, id) => {
  expect(modelOf(name)).toEqual(LISTED.find((model) => model.id === id));
});

test.each([
  ["openai/gpt-6-sol-fast", "gpt-6-sol-fast", "none", "medium"],
  ["openai-gpt-61-sol-ultrafast", "gpt-6.1-sol-ultrafast", "low", "medium"],
  ["openai/gpt-6-luna:free", "gpt-6-luna-free", "none", "medium"],
  ["anthropic/claude-opus-5-fast:nitro", "claude-opus-5-fast", "low", "high"],
  ["gpt-6-astra-cyber", "gpt-6-astra-cyber", "low", "medium"],
  ["gpt-7", "gpt-7", "low", "medium"],
  ["gpt-10.2-sol", "gpt-10.2-sol", "low", "medium"],
  ["claude-opus-6", "claude-opus-6", "low", "medium"],
  ["claude-sonnet-5.1", "claude-sonnet-5-1", "low", "medium"],
  ["claude-ballad-6-20280101", "claude-ballad-6", "low", "high"],
])("%s routes as %s, without prices", (name, id, lowest, defaultEffort) => {
  const model = modelOf(name);
  expect([model.id, model.efforts[0], model.defaultEffort]).toEqual([id, lowest, defaultEffort]);
  expect([model.prices, listCost(model.id, COUNTS)]).toEqual([undefined, undefined]);
});

test.each([
  "gpt-6-astra-pro",
  "openai/GPT-6.1-Sol-Pro:nitro",
  "gpt-7-pro-2028-01-01(high)",
  "gpt-5.6-sol",
  "gpt-35-turbo",
  "gpt-41",
  "gpt-4o",
  "gpt-oss-120b",
  "gpt-j-6b",
  "gpt-6-sol/other",
  "~openai/gpt-astra-latest",
  "claude-sonnet-5",
  "claude-sonnet-5-20260601",
  "claude-fable-5@default",
  "claude-sonnet-5.0",
  "claude-opus-4-8",
  "claude-opus-45",
  "claude-3-5-sonnet-20241022",
  "qwen3-claude-opus-5-distilled",
  "",
])("%j takes no updates", (name) => {
  expect(modelOf(name)).toBeUndefined();
});

test.each([
  ["gpt-6-sol(high)", "high"],
  ["gpt-6-sol(none)", "none"],
  ["gpt-6-astra(none)", "low"],
  ["claude-opus-5-5 (XHigh)", "xhigh"],
  ["claude-opus-5(auto)", "high"],
])("%s runs at %s by default, at its usual price", (name, effort) => {
  expect(modelOf(name)).toMatchObject({ defaultEffort: effort, prices: { input: expect.any(Number) } });
});

test.each([
  ["my-deployment", "gpt-6-sol"],
  ["my-alias(max)", "gpt-6-sol(max)"],
  ["gpt-6-astra", "gpt-6-astra"],
  ["gpt-6-sol-pro", "gpt-6-sol-pro"],
  ["gpt-5.5", "gpt-5.5"],
])("%s, known as gpt-6-sol, is looked up as %s", (name, expected) => {
  expect(nameToLookUp(name, "gpt-6-sol")).toBe(expected);
});

test("no spelling changes a model, and the id in the log gives the same prices", async () => {
  const spelling = fc.record({
    listed: fc.constantFrom(...LISTED),
    namespace: fc.constantFrom(
      "",
      "vendor/",
      "a/b/",
      "anthropic.",
      "global.openai.",
      "bedrock/eu.anthropic.",
    ),
    separator: fc.constantFrom(".", "-"),
    date: fc.constantFrom("", "-20260901", "-2026-09-01"),
    tier: fc.constantFrom("", "", "-fast", "-ultrafast"),
    tag: fc.constantFrom("", ":nitro", "@default", "-v1:0"),
    effort: fc.constantFrom(undefined, "low", "max"),
    upper: fc.boolean(),
  });
  await fc.assert(
    fc.property(spelling, ({ listed, namespace, separator, date, tier, tag, effort, upper }) => {
      const id = listed.id.replace(/(?<=\d)[.-](?=\d)/, separator);
      const name = `${namespace}${id}${date}${tier}${tag}${effort ? `(${effort})` : ""}`;
      const [own, other] = id.startsWith("gpt") ? [gptModel, claudeModel] : [claudeModel, gptModel];
      const model = own(upper ? name.toUpperCase() : name);
      const prices = tier ? undefined : listed.prices;
      const defaultEffort = effort ?? listed.defaultEffort;
      expect(model).toEqual({ ...listed, id: listed.id + tier, prices, defaultEffort });
      expect([other(name), modelOf(model.id).prices]).toEqual([undefined, prices]);
    }),
    { numRuns: 500 },
  );
});

test("any name gives nothing, or a plain id that names itself", async () => {
  const piece = fc.oneof(
    fc.constantFrom(..."-.:@/()_", "5", "6", "-pro", "-fast"),
    fc.string({ maxLength: 3 }),
  );
  const start = fc.constantFrom("gpt-6", "gpt-", "claude-opus-5", "claude-", "");
  await fc.assert(
    fc.property(start, fc.array(piece, { maxLength: 6 }), (first, pieces) => {
      const id = modelOf(first + pieces.join(""))?.id;
      if (id) expect([id, modelOf(id)?.id]).toEqual([expect.stringMatching(/^[a-z\d.-]+$/), id]);
    }),
    { numRuns: 2000 },
  );
});
