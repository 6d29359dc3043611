import { expect, test } from "vitest";
import { seeded } from "../../scripts/bench/conversation.ts";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { EVIDENCE, FORMS, fill } from "./forms.ts";
import { everyWay, gatherCall, leaks, WRAPPERS } from "./hosts.ts";

// Made up here, so that no scanner takes this file for a leak.
const random = seeded(13);
const pick = (choices) => choices[Math.floor(random() * choices.length)];
const drawn = (alphabet, length) => Array.from({ length }, () => pick(alphabet)).join("");
const [LOWER, DIGITS] = ["abcdefghijklmnopqrstuvwxyz", "0123456789"];
const BASE62 = LOWER + LOWER.toUpperCase() + DIGITS;
const WORDS = "walrus marmot pelican saffron juniper lantern gazebo tundra".split(" ");

const randomSecret = () => pick([drawn(BASE62, 24), drawn(`${BASE62}-_`, 43), drawn(`${DIGITS}abcdef`, 32)]);
const plainSecret = () => pick([pick(WORDS), pick(WORDS) + pick(WORDS), `${pick(WORDS)}-${pick(WORDS)}`]);

test.each(FORMS)("masks the secret in %j, however it comes", (form) => {
  for (const secret of [randomSecret(), plainSecret(), plainSecret()]) {
    const { text, shown } = fill(form, secret);
    expect(everyWay(text).filter(([, sent]) => leaks(sent, shown))).toEqual([]);
  }
});

test("masks each form when the cut of the excerpt falls inside the secret", () => {
  const filler = (length) => `${"some more output\n".repeat(400).slice(0, length - 1)}\n`;
  const leaked = FORMS.flatMap((form) => {
    const { text, shown } = fill(form, pick(WORDS) + pick(WORDS) + pick(WORDS));
    const middle = text.indexOf(shown) + (shown.length >> 1);
    const atHead = `${filler(350 - middle)}${text}\n${filler(6000)}`;
    const atTail = `${filler(6000)}${text}\n${filler(349 - (text.length - middle))}`;
    return [atHead, atTail]
      .map((output) => gatherCall("bash", {}, output).output)
      .filter((sent) => leaks(sent, shown))
      .map(() => form);
  });
  expect(leaked).toEqual([]);
});

test.each(EVIDENCE)("keeps %j, however it comes", (text) => {
  for (const wrap of Object.values(WRAPPERS))
    expect(gatherCall("bash", {}, wrap(text)).output).toBe(wrap(text));
  expect(everyWay(text).filter(([, sent]) => sent.includes("[redacted"))).toEqual([]);
});

test.each([
  ["letters and digits", BASE62, 24],
  ["base64", `${BASE62}+/`, 40],
  ["lower case and digits", LOWER + DIGITS, 32],
  ["capitals and digits", LOWER.toUpperCase() + DIGITS, 32],
  ["hexadecimal", `${DIGITS}abcdef`, 32],
  ["letters, digits and symbols", `${BASE62}!@#$%^&*`, 24],
])("masks random %s with no name near them", (_, alphabet, length) => {
  const { excerpt } = createRedactor();
  const secrets = Array.from({ length: 2000 }, () => drawn(alphabet, length));
  const leaked = secrets.filter((secret) => leaks(excerpt(`got ${secret} back`, 700), secret));
  // By chance, a few in 10,000 read like words.
  expect(leaked.length).toBeLessThanOrEqual(4);
});
