import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as z from "zod";
import { GENERATED } from "../../scripts/generate.ts";
import { readPluginSettings as read } from "../../src/settings/settings.ts";

test("works with nothing set", () => {
  expect(read({}, { XDG_STATE_HOME: "/state", JEV_API_KEY: " " })).toMatchObject({
    classifier: "rules",
    keyless: true,
    decisionsLogPath: "/state/opencode-jev-router/decisions.jsonl",
  });
});

test("an option outranks its variable, and other programs' variables are ignored", () => {
  const variables = {
    JEV_API_KEY: "k",
    JEV_RETRIES: "3",
    JEV_SHADOW: "TRUE",
    BASE_EFFORT: "max",
    UPSTREAM_API_KEY: "x",
  };
  expect(read({ jevRetries: 0 }, variables)).toMatchObject({
    classifier: "jev",
    jevRetries: 0,
    shadow: true,
    baseEffort: undefined,
    upstreamApiKey: undefined,
  });
});

test("takes values as people type them", () => {
  const options = {
    maxEffort: " High ",
    jevBaseUrl: "http://localhost:8080/v1/",
    stateDir: "~/jev",
    decisionsLogPath: "False",
  };
  expect(read({ ...options, jevApiKey: "key\r\n" }, {})).toMatchObject({
    maxEffort: "high",
    jevBaseUrl: "http://localhost:8080",
    stateDir: join(homedir(), "jev"),
    decisionsLogPath: false,
    jevApiKey: "key",
  });
});

test.each([
  [{ upstreamBaseUrl: "x" }, {}, 'Did you mean "upstreamBaseURL"?'],
  [{ fallback: "s3cret" }, {}, "fallback must be one of rules, fixed, previous, error."],
  [{}, { JEV_TIMEOUT_MS: "4s" }, "JEV_TIMEOUT_MS must be a whole number"],
  [{ upstreamApiKey: "" }, {}, "upstreamApiKey is empty"],
  [{ jevApiKey: "s3cret\nmore" }, {}, "jevApiKey must be a key on one line."],
  [{ jevBaseUrl: "http://jev.example" }, {}, "jevBaseUrl must be an https:// URL"],
  [{ upstreamBaseURL: "https://me:s3cret@api.example" }, {}, "upstreamBaseURL must be"],
  [{ jevBaseUrl: "https://jev.example" }, {}, "needs jevApiKey"],
  [{ classifier: "openai" }, {}, "needs openaiApiKey"],
  [{ auto: { classifier: "jev" } }, {}, "needs jevApiKey"],
  [{ auto: { models: { simple: "gpt-6-luna" } } }, {}, "auto.models.simple must be provider/model"],
  [{ auto: { maxconcurrent: 1 } }, {}, 'Did you mean "auto.maxConcurrent"?'],
  [{ minEffort: "max", maxEffort: "low" }, {}, "must not be above"],
])("refuses %j %j", (options, variables, message) => {
  expect(() => read(options, variables)).toThrow(message);
  expect(() => read(options, variables)).not.toThrow("s3cret");
});

test.each(Object.keys(GENERATED))("%s is what `npm run generate` writes", (path) => {
  expect(readFileSync(new URL(`../../${path}`, import.meta.url), "utf8")).toBe(GENERATED[path]);
});

test("the options' schema takes what the plugin takes, and refuses a wrong name or value", () => {
  const schema = z.fromJSONSchema(JSON.parse(GENERATED["schemas/options.json"]));
  const options = {
    maxEffort: "high",
    decisionsLogPath: false,
    auto: { maxConcurrent: 2, models: { simple: "a/b#c" } },
  };
  expect([schema.safeParse(options).success, read(options, {}).auto.maxConcurrent]).toEqual([true, 2]);
  for (const wrong of [{ maxEffort: "huge" }, { other: 1 }, { auto: { models: { tiny: "a/b" } } }]) {
    expect(schema.safeParse(wrong).success).toBe(false);
  }
});
