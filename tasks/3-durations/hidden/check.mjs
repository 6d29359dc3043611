import assert from "node:assert/strict";
import { parseDuration } from "./duration.mjs";

const valid = {
  "1h30m": 5_400_000,
  " 1D 2s ": 86_402_000,
  "1m5ms": 60_005,
  "-1m 1.5s": -61_500,
  "-0s": 0,
  "1.6ms": 2,
};
for (const [text, expected] of Object.entries(valid)) assert.equal(parseDuration(text), expected, text);
for (const text of ["", " ", "-", "5", "1 s", "1s1m", "1s1s", "1.5h2m", ".5s", "1.s", "- 1s", "1m-1s", "1w"])
  assert.throws(() => parseDuration(text), SyntaxError, text);
