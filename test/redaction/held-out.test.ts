import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { leaks, sentEverywhere } from "./hosts.ts";

// Model-written, one a line, with the secret in «» and ⏎ for a line break.
// docs/privacy.md gives the share that passes, which means nothing once a rule is fitted to these.
const EXAMPLES = readFileSync(new URL("held-out.txt", import.meta.url), "utf8")
  .trimEnd()
  .split(/\r?\n/)
  .map((example) => ({
    secret: /«(.+?)»/.exec(example)[1],
    sent: sentEverywhere(example.replace(/[«»]/g, "").replaceAll("⏎", "\n")),
  }));

test.each(Object.keys(EXAMPLES[0].sent))("at most ten of the held-out passwords pass in %s", (place) => {
  expect(EXAMPLES.filter(({ sent, secret }) => leaks(sent[place], secret)).length).toBeLessThanOrEqual(10);
});
