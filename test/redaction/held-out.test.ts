import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { gatherCall, leaks } from "./hosts.ts";

// Model-written after the rules, one a line, with the secret in «» and ⏎ for a line break.
// docs/privacy.md gives the share that passes, which means nothing once a rule is fitted to these.
const EXAMPLES = readFileSync(new URL("held-out.txt", import.meta.url), "utf8")
  .trimEnd()
  .split(/\r?\n/);

test("no more of the held-out secrets pass than docs/privacy.md says", () => {
  const passed = EXAMPLES.filter((example) => {
    const [, secret] = /«(.+?)»/.exec(example);
    const text = example.replace(/[«»]/g, "").replaceAll("⏎", "\n");
    return leaks(gatherCall("bash", {}, text).output, secret);
  });
  expect(passed.length).toBeLessThanOrEqual(86);
});
