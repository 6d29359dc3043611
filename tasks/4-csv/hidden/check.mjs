import assert from "node:assert/strict";
import { createParser } from "./csv.mjs";

const encode = (text) => new TextEncoder().encode(text);
function parse(...chunks) {
  const parser = createParser();
  return [...chunks.flatMap((chunk) => parser.push(chunk)), ...parser.end()];
}

const cases = [
  [
    '\ufeffa,"b,""c"""\r\né🙂,"x\r\ny"\n',
    [
      ["a", 'b,"c"'],
      ["é🙂", "x\r\ny"],
    ],
  ],
  ["a,\ufeffb,", [["a", "\ufeffb", ""]]],
  ['a\r\n""', [["a"], [""]]],
  ["", []],
];
for (const [text, rows] of cases) {
  const bytes = encode(text);
  for (let first = 0; first <= bytes.length; first++)
    for (let second = first; second <= bytes.length; second++)
      assert.deepEqual(parse(bytes.slice(0, first), bytes.slice(first, second), bytes.slice(second)), rows);
}
assert.deepEqual(createParser().push(encode("a\nb")), [["a"]]);
assert.throws(() => parse(encode('a,"b')));
