import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createBodyReader } from "../../src/wires/body.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";

const item = fc.dictionary(fc.string({ unit: "binary" }), fc.jsonValue({ maxDepth: 3 }), { maxKeys: 3 });
const texts = fc
  .tuple(fc.array(item, { maxLength: 4 }), item, fc.constantFrom("", "\t", " \r\n"))
  .map(([input, rest, space]) => JSON.stringify({ ...rest, model: "m", input, last: 1 }, null, space));

// One reader for all cases, so that what it remembers is put to the test as well.
const readBody = createBodyReader({ name: "input", seed: String, describe: () => ({}), link: () => ({}) });

/** What the scanner makes of a text, in the shape that `JSON.parse` gives. */
function scanned(bytes) {
  const { settings, history } = readBody(bytes);
  const input = history.map(({ start, end }) => JSON.parse(bytes.toString("utf8", start, end)));
  return { input, ...Object.fromEntries(settings) };
}

test("reads what JSON.parse reads", async () => {
  await fc.assert(
    fc.property(texts, (text) => void expect(scanned(Buffer.from(text))).toEqual(JSON.parse(text))),
  );
});

test("refuses what JSON.parse refuses", async () => {
  const noise = fc.constantFrom("", ...'"\\,:[]{} 1x\n');
  await fc.assert(
    fc.property(texts, fc.nat(), fc.nat(2), noise, (text, place, removed, added) => {
      scanned(Buffer.from(text));
      const at = place % text.length;
      const bytes = Buffer.from(text.slice(0, at) + added + text.slice(at + removed));
      let expected;
      try {
        expected = JSON.parse(bytes.toString());
      } catch {
        return void expect(() => scanned(bytes)).toThrow(
          expect.objectContaining({ name: "RejectedRequestError" }),
        );
      }
      try {
        expect(scanned(bytes)).toEqual({ input: [], ...expected });
      } catch (error) {
        expect(["missing_model", "invalid_item"]).toContain(error.code);
      }
    }),
    { numRuns: 3000 },
  );
});

test.each([
  ["", "invalid_json"],
  ["[]", "invalid_json"],
  ['{"model":"gpt-6-astra","input":[{},]}', "invalid_json"],
  ['{"input":[]}', "missing_model"],
  ['{"model":"gpt-6-astra","input":[{},"secret text"]}', "invalid_item"],
  ['{"model":"gpt-6-astra","input":7}', "invalid_input"],
  [`{"model":"gpt-6-astra","tools":${"[".repeat(300)}${"]".repeat(300)}}`, "nesting_too_deep"],
])("refuses %.60s as %s", (text, code) => {
  expect(() => createResponsesWire().read(Buffer.from(text))).toThrow(
    expect.objectContaining({ code, message: expect.not.stringContaining("secret") }),
  );
});

test.each([
  ['{"model":"gpt-6-sol"}', '{"model":"gpt-6-sol","reasoning":{"effort":"low"}}'],
  ['\ufeff{"reasoning":null,"model":"gpt-6-sol"}', '{"reasoning":{"effort":"low"},"model":"gpt-6-sol"}'],
  ['{"reasoning":{ },"model":"gpt-6-sol"}', '{"reasoning":{ "effort":"low"},"model":"gpt-6-sol"}'],
])("sets the effort in %s", (text, expected) => {
  expect(
    Buffer.concat(
      createResponsesWire().read(Buffer.from(text)).write({ base: "low", updates: [] }).pieces,
    ).toString(),
  ).toBe(expected);
});

test("a reader with a memory sees what a new one sees", async () => {
  const edit = fc.record({
    at: fc.nat(),
    drop: fc.nat(3),
    add: fc.nat(9),
    model: fc.constantFrom("gpt-6-sol", "gpt-6-luna"),
  });
  await fc.assert(
    fc.property(fc.array(edit, { maxLength: 20 }), (edits) => {
      const wire = createResponsesWire();
      let input = [];
      for (const [n, { at, drop, add, model }] of edits.entries()) {
        const added = Array.from({ length: add }, () => ({
          role: "user",
          content: `${n % 3}${".".repeat(80)}`,
        }));
        input = input.toSpliced(at % 2 ? input.length : at % (input.length + 1), drop, ...added);
        const bytes = Buffer.from(JSON.stringify({ input, tools: [`${".".repeat(2000)}${drop}`], model }));
        expect(wire.read(bytes).items).toEqual(createResponsesWire().read(bytes).items);
      }
    }),
  );
});
