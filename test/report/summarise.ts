import { createSummariser } from "../../src/commands/report/summary.ts";
import { readLines } from "../../src/log/reader.ts";
import { jsonLines, record } from "./demo-log.ts";

export async function summariseText(text, filter = {}, extra = undefined) {
  const summariser = createSummariser(filter, extra);
  await readLines([text], summariser.add);
  return summariser.summary();
}

/** The summary of a log that has one line for each set of changes to the sample record. */
export const summarise = (changes, filter = {}, extra = undefined) =>
  summariseText(jsonLines(changes.map(record)), filter, extra);

/** So many minutes after the sample record's time. */
export const at = (minutes) => new Date(Date.parse(record().ts) + 60_000 * minutes).toISOString();
