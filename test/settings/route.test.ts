import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UserFacingError } from "../../src/errors.ts";
import { routeWhileBroken } from "../../src/hosts/opencode/startup-error.ts";
import { matchesRoute } from "../../src/settings/route.ts";
import { readSettings } from "../../src/settings/settings.ts";

test.each([
  [true, true],
  [false, false],
  [undefined, false],
  [[], false],
  [["openrouter"], true],
  [["OpenRouter/Anthropic/*"], true],
  [["*/*opus*"], true],
  [["open*"], true],
  [["open", "anthropic", "anthropic/*"], false],
  [["openrouter/anthropic/claude-opus-5x5"], false],
])("route %j on openrouter/anthropic/claude-opus-5.5: %s", (route, expected) => {
  expect(matchesRoute(route, "openrouter", "anthropic/claude-opus-5.5")).toBe(expected);
});

test("a pattern matches what the same regular expression does", async () => {
  const text = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  await fc.assert(
    fc.property(text("a", "b", "*"), text("a", "b"), (pattern, model) => {
      const expected = new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(model);
      expect(matchesRoute([`p/${pattern}`], "p", model)).toBe(expected);
    }),
    { numRuns: 2000 },
  );
});

test.each([["openai"], [["openai/gpt-6-astra#high"]], [[""]], [[1]]])("route %j is refused", (route) => {
  expect(() => readSettings({ route }, {})).toThrow(/route must be true, false, or a list/);
});

test("a broken installation leaves the user's own models working, and a wrong setting is shown on them", () => {
  expect(routeWhileBroken(new Error("Cannot find module"), true)).toBe(false);
  expect(routeWhileBroken(new UserFacingError("invalid_settings", "Wrong."), ["openai"])).toEqual(["openai"]);
});
