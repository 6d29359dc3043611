import { hash } from "node:crypto";
import { inspect } from "node:util";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor, createTerminalRedactor } from "../../src/redaction/redactor.ts";
import { leaks, sentEverywhere } from "./hosts.ts";

const KEYS = ["blue-table", 'open"door', "short", undefined];
const redactor = createRedactor(() => KEYS);
const mask = (text) => redactor.excerpt(text, 10_000);

const keyBytes = fc.integer().map((seed) => hash("sha256", `${seed}`, "buffer"));
const groups = (text, size, gap) => text.match(new RegExp(`.{1,${size}}`, "g")).join(gap);
const hex = (key, gap) => groups(key.toString("hex"), 2, gap);
const inAlphabet = (key, alphabet) => [...key].map((byte) => alphabet[byte % alphabet.length]).join("");

const NOTATIONS = {
  hex: (key) => key.toString("hex"),
  base64: (key) => key.toString("base64"),
  "base64 after a prefix": (key) => `sk-${key.toString("base64url")}`,
  "small letters": (key) => inAlphabet(key, "abcdefghijklmnopqrstuvwxyz"),
  "one number": (key) => BigInt(`0x${key.toString("hex")}`).toString(),
  "groups of digits": (key) => groups(inAlphabet(key.subarray(16), "0123456789"), 4, " "),
  "groups with dashes": (key) => groups(key.toString("hex").toUpperCase(), 4, "-"),
  "Node's Buffer": (key) => inspect(key).slice("<Buffer ".length, -1),
  "OpenSSL's text": (key) => groups(hex(key, ":"), 45, "\n    "),
  "a list of numbers": (key) => JSON.stringify([...key], null, 2).slice(4, -2),
  "C's bytes": (key) => `0x${hex(key, ", 0x")}`,
  escapes: (key) => `\\x${hex(key, "\\x")}`,
  "casts of bytes": (key) => [...key].join(", (byte) "),
  bits: (key) => [...key].map((byte) => byte.toString(2)).join(" "),
};

test.each(Object.entries(NOTATIONS))("a random key in %s reaches no classifier", (_, write) => {
  fc.assert(
    fc.property(keyBytes, (key) => {
      const sent = Object.entries(sentEverywhere(`Please try ${write(key)} instead.`));
      expect(sent.filter(([, text]) => leaks(text, write(key)))).toEqual([]);
    }),
    { numRuns: 25 },
  );
});

const PHRASE = "legal answer thank year wave simple worth useful about table other window".split(" ");

test.each([
  [PHRASE.join(" "), "[redacted]"],
  [JSON.stringify(PHRASE), '["[redacted]"]'],
  [PHRASE.map((word, n) => `${n + 1}. ${word}`).join("\n"), "1. [redacted]"],
  ["█▀▀▀▀▀█ ▄▀ █▄▀ █▀▀▀▀▀█\n█ ███ █ ▀█▄▀ ▄ █ ███ █", "[redacted]"],
  ["try table-walrus-window or Table2024 or open#table", "try [redacted] or [redacted] or [redacted]"],
  ["walrus, marmot and zq81x", "[redacted] and [redacted]"],
  ["write to ann@example.com", "write to [redacted]"],
  ["password: open the door\nport: 1", "password: [redacted]\nport: 1"],
  ['{"apiKey":"open table","status":401}', '{"apiKey":"[redacted]","status":401}'],
  ["- name: DB_PASSWORD\n  value: table", "- name: DB_PASSWORD\n  value: [redacted]"],
  ["SIGNING=table npm start", "SIGNING=[redacted] npm start"],
  ["deploy --token table --force", "deploy --token [redacted] --force"],
  ['["deploy","--token","table"]', '["deploy","--token","[redacted]"]'],
  ["the password is open the door, thanks", "the password is [redacted], thanks"],
  ["the password that we chose, open-table, fails", "the password that we chose, [redacted], fails"],
  ["ALTER USER app PASSWORD 'open table';", "ALTER USER app PASSWORD '[redacted]';"],
  ["user app, pw table", "user app, pw [redacted]"],
  ["パスワードは table", "パスワードは [redacted]"],
  ["postgres://app:table@db/test", "postgres://app:[redacted]/test"],
  ["curl -u app:table localhost", "curl -u app:[redacted] localhost"],
  ["use blue-\u001b[31mtable\u001b[m, a short change", "use [redacted], a short change"],
  [JSON.stringify('use open"door'), '"use [redacted]"'],
])("%j is sent as %j", (text, sent) => expect(mask(text)).toBe(sent));

test("no part of a secret survives a cut, wherever it falls", () => {
  const secrets = fc.constantFrom("blue-table", `password = "${"table ".repeat(9)}"`, PHRASE.join(" "));
  const padding = fc.oneof(fc.nat(40), fc.nat(2000)).map((count) => " is".repeat(count));
  fc.assert(
    fc.property(secrets, padding, padding, (secret, before, after) => {
      expect(redactor.excerpt(`${before} ${secret}${after}`, 200)).not.toMatch(/bl|ta|le|wa|ow/);
    }),
  );
});

test("any text comes out well formed, within its limit, and with no letter that it did not have", () => {
  const piece = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.constantFrom("token=", "the ", "\ud83d", "4a ", "\n"),
  );
  fc.assert(
    fc.property(fc.array(piece, { size: "medium" }), fc.integer({ min: 20, max: 400 }), (pieces, limit) => {
      const text = pieces.join("");
      const sent = redactor.excerpt(text, limit);
      expect(sent.isWellFormed() && sent.length <= limit + 6).toBe(true);
      expect(sent.match(/\p{L}/gu)?.filter((letter) => !`${text}redacted`.includes(letter)) ?? []).toEqual(
        [],
      );
    }),
  );
});

test("the user's own terminal shows names and paths, but no key", () => {
  const line = '{ "plugin": ["C:\\\\new\\\\zq81x"], "apiKey": "table", "x": "blue-table" }';
  expect(createTerminalRedactor(() => KEYS).excerpt(line, 400)).toBe(
    '{ "plugin": ["C:\\\\new\\\\zq81x"], "apiKey": "[redacted]", "x": "[redacted]" }',
  );
});
