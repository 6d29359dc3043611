import * as fc from "fast-check";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { withoutPlugin, withPlugin } from "../../src/commands/init/edit-json.ts";
import { replaceBareReferences } from "../../src/hosts/opencode/config/files.ts";

const SPEC = "opencode-jev-router@1.0.0";
const gap = fc
  .array(fc.constantFrom(" ", "\t", "\n", "\n  ", "\r\n\t", ' // a, ] {env:X} "\n', " /* b, } */"), {
    maxLength: 3,
  })
  .map((parts) => parts.join(""));

/** Items between brackets, with any white space, comments and trailing comma. */
const enclosed = (open, items, close) =>
  fc
    .tuple(items, fc.array(gap, { minLength: 9, maxLength: 9 }), fc.boolean())
    .map(([list, gaps, trailing]) => {
      const rest = [...gaps];
      const next = () => rest.pop();
      const inside = list.map((item) => next() + item + next()).join(",");
      return open + inside + (trailing && list.length > 0 ? "," : "") + next() + close;
    });

const value = fc.constantFrom(
  '"other"',
  '["b", {"c": [1]}]',
  "{env:BARE}",
  '"{env:QUOTED}"',
  '"\\"// \u00e9"',
);
const list = enclosed("[", fc.array(value, { maxLength: 3 }), "]");
const members = fc
  .tuple(fc.option(list, { freq: 3 }), fc.array(value, { maxLength: 2 }), fc.nat(2))
  .map(([plugins, others, at]) =>
    others
      .map((each, index) => `"k${index}": ${each}`)
      .toSpliced(at, 0, ...(plugins ? [`"plugin": ${plugins}`] : [])),
  );
const file = fc
  .tuple(fc.constantFrom("", "\ufeff"), gap, enclosed("{", members, "}"), gap)
  .map((parts) => parts.join(""));

function read(text) {
  const errors = [];
  const config = parse(
    replaceBareReferences(text, () => "7"),
    errors,
    { allowTrailingComma: true },
  );
  expect(errors).toEqual([]);
  return config;
}

test("adding the plugin changes nothing else, and removing it gives back the same text", async () => {
  await fc.assert(
    fc.property(file, (text) => {
      const added = withPlugin({ path: "x", text, list: "plugin" }, { fallback: SPEC }, { route: true });
      const before = read(text);
      expect(read(added)).toEqual({ ...before, plugin: [...(before.plugin ?? []), [SPEC, { route: true }]] });
      expect(withoutPlugin("x", added)).toBe(text);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test("an entry that the user wrote comes out of any place, and every comment stays", async () => {
  const items = fc
    .tuple(fc.array(value, { maxLength: 3 }), fc.nat(3))
    .map(([others, at]) => others.toSpliced(at, 0, `"${SPEC}"`));
  const comments = (text) => text.match(/\/\/ a|\/\* b/g);
  await fc.assert(
    fc.property(enclosed("[", items, "]"), (plugins) => {
      const text = `{ "plugin": ${plugins}, "k": 1 }`;
      const removed = withoutPlugin("x", text);
      expect(read(removed).plugin ?? []).toEqual(read(text).plugin.filter((each) => each !== SPEC));
      expect(comments(removed)).toEqual(comments(text));
    }),
    { seed: 1, numRuns: 2000 },
  );
});
