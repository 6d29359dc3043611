import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { settingsPage } from "../../scripts/settings-doc.ts";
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
    baseEffort: "medium",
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
  [{ fallback: "s3cret" }, {}, "fallback must be one of fixed, previous, error."],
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

test("the manual lists what the code takes", () => {
  const page = readFileSync(new URL("../../docs/settings.md", import.meta.url), "utf8");
  expect(page).toBe(settingsPage);
});
