import { createRedactor } from "../../src/redaction/redactor.ts";
import { MAX_CHARS } from "../../src/routing/evidence/event-excerpts.ts";
import { conversation } from "./conversation.ts";
import { median, ms, ratio, table } from "./figures.ts";

/** Ordinary text, and what keeps each of the searches busiest. */
const LINES = {
  Words: "some more output ",
  Base64: "Qx7kP2/vZ9+",
  "One letter": "a",
  "Secret names": "token ",
  Assignments: "password=a(",
  Columns: "pwd,",
  Rows: "id,password\\n1,a,",
  Nesting: '{"SecretString":',
  Commands: "echo curl mysql ",
  Escapes: '\\\\\\n\\"',
};

const line = (unit, length) => Buffer.alloc(length, unit).toString();

function timed(work) {
  const runs = Array.from({ length: 15 }, () => {
    const started = performance.now();
    work();
    return performance.now() - started;
  });
  return median(runs);
}

export function redaction() {
  const redactor = createRedactor();
  const rows = [
    ["One line of", "20 MB of output", "20 MB of arguments", "Keeping 100,000 characters ÷ 10,000"],
  ];
  for (const [name, unit] of Object.entries(LINES)) {
    const text = line(unit, 20e6);
    rows.push([
      name,
      ms(timed(() => redactor.excerpt(text, MAX_CHARS.result))),
      ms(timed(() => redactor.excerptCall(text, MAX_CHARS.call))),
      ratio(...[100_000, 10_000].map((limit) => timed(() => redactor.excerpt(text, limit)))),
    ]);
  }
  table("Time to mask secrets", rows);

  const outputs = conversation(2e6, 1).input.flatMap((item) => item.output ?? []);
  const all = timed(() => outputs.map((output) => redactor.excerpt(output, MAX_CHARS.result)));
  console.log(`\nMasking a tool's output of about 3 KB: ${ms(all / outputs.length)}`);
}
