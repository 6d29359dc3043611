import { expect, test } from "vitest";
import { toolRound } from "../support/items.ts";
import { gather, WRAPPERS } from "./hosts.ts";

/** A request with `previous_response_id` holds the result, and not its call. */
const sent = (output) => gather(toolRound(1, output).slice(1)).tool_calls[0];

test("an output whose call cannot be seen is sent as its size", () => {
  expect(sent("FIRST=walrus\nwalrus")).toEqual({
    name: "",
    arguments: "",
    output: "[19 characters of output, not shown]",
    failed: false,
    latest: true,
  });
  expect(sent("").output).toBe("");
});

test.each([
  ["walrus\nTests: 2 failed, 3 passed", "2 failed, 3 passed"],
  ["walrus\nTypeError: x is not a function\nwalrus", "TypeError: x is not a function"],
  ["walrus\na.ts(1,2): error TS2304: Cannot find name 'x'", "error TS2304: Cannot find name 'x'"],
  ["FIRST=walruscat: b: No such file or directory\n", "No such file or directory"],
  ["walrus\nError: cannot reach postgres://me:walrus@db", "Error: cannot reach postgres://me:[redacted]@db"],
])("of %j, only the report of its failure is sent", (output, report) => {
  for (const wrap of [
    WRAPPERS.plain,
    WRAPPERS.CRLF,
    (text) => JSON.stringify({ output: text, rest: "walrus" }),
  ]) {
    const { output: shown, failed } = sent(wrap(output));
    expect({ failed, lines: shown.split("\n").slice(1) }).toEqual({ failed: true, lines: [report] });
  }
});

test("the tail of a long output does not pass as the rest of an error's line", () => {
  const cutInError = `${"ok\n".repeat(112)}Error: ${"no ".repeat(200)}\n${"walrus ".repeat(99)}`;
  expect(sent(cutInError).output).toMatch(/\nError: [no ]+$/);
});

test("of many errors, the last few are sent", () => {
  const errors = Array.from({ length: 20 }, (_, n) => `Error: number ${n}`);
  expect(sent(errors.join("\n")).output.split("\n").slice(1)).toEqual(errors.slice(-4));
});

test("an exit code is sent", () => {
  expect(sent("Exit code 3\nwalrus").output).toBe("[18 characters of output, not shown]\nExit code 3");
});
