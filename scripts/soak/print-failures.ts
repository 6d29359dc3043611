const MAX_FAILURES = 20;
const EARLIER_STEPS = 8;

/** Timing decides what a run meets, so a failure may not come again. It is printed with the steps that led to it. */
export function printFailures({ failures, observations }) {
  console.log(`\n${failures.length} checks failed.`);
  for (const { what, id } of failures.slice(0, MAX_FAILURES)) {
    console.log(id ? `${what} (${id})` : what);
    if (!observations.has(id)) continue;
    const [client, last] = id.split("-").map(Number);
    for (let step = Math.max(0, last - EARLIER_STEPS); step <= last; step++) {
      const { circumstances, attempts = [], line } = observations.get(`${client}-${step}`) ?? {};
      console.log(`  ${client}-${step}: ${circumstances}`);
      console.log(`    sent ${attempts.join(", then ") || "nothing"}, logged ${JSON.stringify(line)}`);
    }
  }
}
