import { createRedactor } from "../../src/redaction/redactor.ts";
import { MAX_CHARS } from "../../src/routing/evidence/gather-evidence.ts";
import { conversation } from "./conversation.ts";
import { median, ms, ratio, table } from "./figures.ts";

/** Ordinary text, and what keeps each of the rules busiest. */
const LINES = {
  Words: "some more output ",
  Base64: "Qx7kP2/vZ9+",
  "One letter": "a",
  "One identifier": "getName_",
  Bytes: "4a,",
  Passwords: "password ",
  Assignments: "TOKEN=a(",
  Addresses: "://a:",
  Symbols: "- + ",
  Spaces: " ",
  Escapes: '\\\\\\n\\"',
};

const line = (unit, length) => Buffer.alloc(length, unit).toString();

function timed(work, times = 15) {
  const runs = Array.from({ length: times }, () => {
    const started = performance.now();
    work();
    return performance.now() - started;
  });
  return median(runs);
}

export function redaction() {
  const redactor = createRedactor();
  const first = timed(() => redactor.excerpt("Bitte fix it", MAX_CHARS.prompt), 1);
  console.log(`\nThe first masking, which loads the vocabulary: ${ms(first)}`);

  const rows = [["One line of", "20 MB of output", "Keeping 100,000 characters ÷ 10,000"]];
  for (const [name, unit] of Object.entries(LINES)) {
    const text = line(unit, 20e6);
    rows.push([
      name,
      ms(timed(() => redactor.excerpt(text, MAX_CHARS.output))),
      ratio(...[100_000, 10_000].map((limit) => timed(() => redactor.excerpt(text, limit)))),
    ]);
  }
  table("Time to mask", rows);

  const outputs = conversation(2e6, 1).input.flatMap((item) => item.output ?? []);
  const all = timed(() => outputs.map((output) => redactor.excerpt(output, MAX_CHARS.output)));
  console.log(`\nMasking a tool's output of about 3 KB: ${ms(all / outputs.length)}`);
}
