import * as fc from "fast-check";
import { expect, test } from "vitest";
import { decode, stripLineMarks } from "../../src/redaction/plain-text.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { createWordSearch } from "../../src/redaction/word-search.ts";
import { EVIDENCE, FORMS } from "./forms.ts";

const redactor = createRedactor(() => ["the-routers-own", 'with"a-quote', "tiny", undefined]);
const redact = (text) => redactor.excerpt(text, 10_000);
// Made up here, so that no scanner takes this file for a leak.
const body = (length) => "a".repeat(length);

test.each([
  `sk-proj-${body(48)}`,
  `sk-ant-api03-${body(40)}`,
  `ghp_${body(36)}`,
  `AKIA${body(16).toUpperCase()}`,
  `AIza${body(35)}`,
  `eyJ${body(20)}.${body(30)}.${body(20)}`,
  "123e4567-e89b-12d3-a456-426614174000",
  "the-routers-own",
  'with"a-quote',
])("masks %s, also in JSON", (secret) => {
  expect(redact(`use ${secret} here`)).toBe("use [redacted] here");
  expect(redact(JSON.stringify(`a\n${secret}`))).toBe('"a\\n[redacted]"');
});

test.each([
  ["PGPASSWORD=walrus psql -h db", "PGPASSWORD=[redacted] psql -h db"],
  ["password: correct horse battery\nport: 1", "password: [redacted]\nport: 1"],
  ['{"token":"a \\"b\\"c","status":401}', '{"token":"[redacted]","status":401}'],
  ['{"output":"token = walrus\\nKeyError: 3"}', '{"output":"token = [redacted]\\nKeyError: 3"}'],
  ["open /tmp/x9Kq2ZvB7mWpQ4/build.log", "open /tmp/[redacted]/build.log"],
  ["https://walruswalruswalrus@example.com/x", "https://[redacted]@example.com/x"],
  ["postgres://app:it's-walrus@db/x", "postgres://app:[redacted]@db/x"],
  ["['http://db:main','ann@example.com']", "['http://db:main','ann@example.com']"],
  ["use the-\u001b[31mrouters\u001b[m-own here", "use [redacted] here"],
  ["a tiny change", "a tiny change"],
])("masks only the value in %j", (text, sent) => expect(redact(text)).toBe(sent));

test("a word that is found in a simpler copy is found at its place in the original", async () => {
  const noise = fc.array(fc.constantFrom("\n", "\r\n", "\u001b[1m", "12: ", "+", '"', " ", "é", "a.ts:3:"));
  await fc.assert(
    fc.property(noise, noise, fc.nat(2), (before, after, depth) => {
      let text = `${before.join("")} walrus.${after.join("")}`;
      for (let n = 0; n < depth; n++) text = JSON.stringify({ output: text });
      const decoded = decode(text);
      const unmarked = stripLineMarks(decoded.text);
      const at = unmarked.text.indexOf("walrus");
      const [range] = decoded.toSource(unmarked.toSource([[at, at + 6]]));
      expect(text.slice(...range)).toBe("walrus");
    }),
  );
});

test("masking only ever takes text out, whatever the text", async () => {
  const scrap = fc.tuple(fc.constantFrom(...FORMS, ...EVIDENCE), fc.nat(30), fc.nat(90));
  await fc.assert(
    fc.property(fc.array(scrap), (scraps) => {
      const text = scraps.map(([whole, start, end]) => whole.slice(start, end)).join("");
      let at = 0;
      for (const kept of redact(text).split("[redacted]")) {
        at = text.indexOf(kept, at);
        expect(at).not.toBe(-1);
        at += kept.length;
      }
    }),
  );
});

test.each([
  "Summer24!",
  "Admin@123",
  "Blue#Tiger7",
  "admin123",
  "Winter2024",
  "P@ssw0rd",
  "s3cr3t",
  "hunter2",
  "changeme",
])("masks %s, which is made like a password, with no name near it", (word) =>
  expect(redact(`${word}\nunlock("${word}") or try ${word}.`)).toBe(
    '[redacted]\nunlock("[redacted]") or try [redacted].',
  ),
);

test("a search for words finds what a regular expression finds", async () => {
  const words = ["pass", "pw", "pin(?![gn])", "\\.env"];
  const search = createWordSearch(words);
  const pieces = fc.array(fc.constantFrom("pass", "PW", "p", "w", "Pin", "g", ".", "env", "0", "ѐ", " "));
  await fc.assert(
    fc.property(pieces, (parts) => {
      const text = parts.join("");
      const matches = text.matchAll(new RegExp(`(?=${words.join("|")})`, "gi"));
      expect(search(text)).toEqual([...matches].map(({ index }) => index));
    }),
  );
});

test.each([
  "\ufeffFIRST=walrus\nPASSWORD=marmot",
  "\ufeff[mail]\nfirst = walrus\npassword = marmot",
  "password:\u00a0walrus",
  "password：walrus",
  "the password is “walrus”",
  "the password is \\u201cwalrus\\u201d",
  "CONTRASEÑA=walrus",
  "LÖSENORD=walrus",
  "ПАРОЛЬ: walrus",
  "HASŁO=walrus",
  "PASSword=walrus",
  "db_PassWord=walrus",
])("masks %j as it would without a BOM, typography or capitals", (text) =>
  expect(redact(text)).not.toContain("walrus"),
);

test.each([
  "id,name,password,role\n1,,walrus,\n2,bob,walrus,admin",
  " id | name | password\n----+------+---\n  1 |      | walrus\n  2 | bob  | walrus",
  "id\tname\tpassword\trole\n1\t\twalrus\tadmin\n2\tbob\twalrus\tadmin\n2 rows",
  "id|password\n1|walrus\n2|walrus\n2 rows",
])("masks a column beside empty cells and ids in %j", (table) =>
  expect(redact(table).replaceAll(" ", "")).toBe(
    table.replaceAll("walrus", "[redacted]").replaceAll(" ", ""),
  ),
);
