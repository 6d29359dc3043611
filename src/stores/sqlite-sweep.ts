import { DAY_MS, LINEAGE_LIFE_DAYS } from "../routing/lineage/store.ts";
import { decodeValue } from "./format.ts";
import type { Sqlite } from "./sqlite-connection.ts";

/** Rows removed from a table at a time, so that no step waits for a large clean-up. */
const SWEEP_ROWS = 1000;
const DAYS_KEY = "days in use";

/**
 * Returns a function that removes what has expired, to be called in every write of a record.
 *
 * The clock alone is not trusted with records: one jump of a year would expire them all. The database lists the
 * latest dates on which it was written, and a record goes only once it is older than every one of them. A jump,
 * however far and in either direction, then costs a record one day of its life at most.
 */
export function createSweeper(db: Sqlite): () => void {
  const readDays = db.prepare("SELECT value FROM note WHERE key = ?");
  const writeDays = db.prepare("INSERT OR REPLACE INTO note (key, value) VALUES (?, ?)");
  const remover = (table: string, key: string, expired: string): typeof readDays =>
    db.prepare(
      `DELETE FROM ${table} WHERE (${key}) IN (SELECT ${key} FROM ${table} WHERE ${expired} LIMIT ${SWEEP_ROWS})`,
    );
  const removeRecords = remover("lineage", "hash, policy", "used < ? AND NOT lasting");
  const removeChunks = remover("chunk", "id", "used < ? AND NOT lasting");
  const removeValues = remover("note", "key", "expires <= ?");
  let sweptOn: number | undefined;

  /** Notes that `today` is a day in use, and returns the time before which a record has expired. */
  function cutoff(today: number): number {
    const before = (decodeValue(readDays.get(DAYS_KEY)?.value) ?? []) as number[];
    const days = [...before.filter((day) => day !== today), today].slice(-LINEAGE_LIFE_DAYS - 1);
    writeDays.run(DAYS_KEY, JSON.stringify(days));
    return days.length > LINEAGE_LIFE_DAYS ? Math.min(...days) * DAY_MS : 0;
  }

  return () => {
    const today = Math.floor(Date.now() / DAY_MS);
    if (today === sweptOn) return;
    const before = cutoff(today);
    // Chunks wait until the records that depend on them are gone.
    const finished =
      removeRecords.run(before).changes < SWEEP_ROWS &&
      removeChunks.run(before).changes < SWEEP_ROWS &&
      removeValues.run(Date.now()).changes < SWEEP_ROWS;
    if (finished) sweptOn = today;
  };
}
