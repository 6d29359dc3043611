import type { Lineage } from "../routing/lineage/lineage.ts";
import { DAY_MS, type LineageEntry, type Store } from "../routing/lineage/store.ts";
import { string } from "../values.ts";
import type { ReadChunk } from "./chunks.ts";
import { chunkNamedBy, decode, decodeValue, encode } from "./format.ts";
import type { SqliteConnection } from "./sqlite-connection.ts";
import { createSweeper } from "./sqlite-sweep.ts";

/** Each query takes and drops file locks, which costs more than its look-ups. */
const HASHES_AT_ONCE = 32;

// Parameters are plain throughout, because Node 22 cannot bind numbered ones.
const SELECT_RECORDS = `
  SELECT hash, policy, lineage, used, lasting FROM json_each(?) CROSS JOIN lineage ON hash = value
  ORDER BY key DESC, used DESC`;

const WRITE_RECORD = `
  INSERT INTO lineage (hash, policy, lineage, lasting, used) VALUES (?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET used = excluded.used, lineage = excluded.lineage, lasting = max(lasting, excluded.lasting)`;

/** A chunk and all before it, as one row, which is much quicker to fetch than many. */
const SELECT_CHUNKS = `
  WITH RECURSIVE chain AS (
    SELECT id, previous, text FROM chunk WHERE id = ?
    UNION SELECT chunk.id, chunk.previous, chunk.text FROM chain JOIN chunk ON chunk.id = chain.previous
  )
  SELECT group_concat(id || ' ' || text, ' ') AS pairs FROM chain`;

/** Changes nothing if the chunk is intact and will live long enough. */
const WRITE_CHUNK = `
  INSERT INTO chunk (id, previous, text, used, lasting) VALUES (?, ?, ?, ?, ?)
  ON CONFLICT DO UPDATE SET text = excluded.text, used = max(used, excluded.used), lasting = max(lasting, excluded.lasting)
  WHERE text != excluded.text OR (NOT lasting AND (excluded.lasting OR excluded.used > used))`;

interface LineageRow {
  readonly hash: string;
  readonly policy: string;
  readonly lineage: string;
  readonly used: number;
  readonly lasting: number;
}

/** The store's queries on one connection, which is closed if they cannot be prepared. */
export function storeOn(connection: SqliteConnection): Store {
  try {
    return connection.read(() => prepareQueries(connection));
  } catch (error) {
    connection.db.close();
    throw error;
  }
}

function prepareQueries({ db, read, write }: SqliteConnection): Store {
  const selectRecords = db.prepare(SELECT_RECORDS);
  const selectRecord = db.prepare("SELECT lineage, lasting FROM lineage WHERE hash = ? AND policy = ?");
  const selectUsed = db.prepare("SELECT used FROM lineage WHERE hash = ?");
  const writeRecord = db.prepare(WRITE_RECORD);
  const selectChunks = db.prepare(SELECT_CHUNKS);
  const writeChunk = db.prepare(WRITE_CHUNK);
  const readValue = db.prepare("SELECT value FROM note WHERE key = ? AND (expires IS NULL OR expires > ?)");
  const writeValue = db.prepare("INSERT OR REPLACE INTO note (key, value, expires) VALUES (?, ?, ?)");
  const removeValue = db.prepare("DELETE FROM note WHERE key = ?");
  const sweep = createSweeper(db);

  function chunksOf(record: string): ReadChunk {
    const last = chunkNamedBy(record);
    const pairs = last ? String(selectChunks.get(last)?.pairs).split(" ") : [];
    const texts = new Map<string | undefined, string | undefined>();
    for (let at = 0; at < pairs.length; at += 2) texts.set(pairs[at], pairs[at + 1]);
    return (id) => texts.get(id);
  }

  /** The entries of the last hash that has any, the newest first, and when that one was last used. */
  function longest(hashes: readonly string[]): { entries: LineageEntry[]; used?: number } {
    const entries: LineageEntry[] = [];
    let used: number | undefined;
    for (let end = hashes.length; end > 0 && entries.length === 0; end -= HASHES_AT_ONCE) {
      const some = JSON.stringify(hashes.slice(Math.max(0, end - HASHES_AT_ONCE), end));
      for (const row of selectRecords.all(some) as unknown as LineageRow[]) {
        if (entries[0] && entries[0].hash !== row.hash) break;
        const lineage = decode(row.lineage, chunksOf(row.lineage));
        if (!lineage) continue;
        entries.push({
          hash: row.hash,
          policy: row.policy,
          lineage,
          permanent: row.lasting > 0 || undefined,
        });
        used ??= row.used;
      }
    }
    return { entries, used };
  }

  function inPlaceOf({ hash, policy }: LineageEntry): Lineage | undefined {
    const record = string(selectRecord.get(hash, policy)?.lineage);
    return record === undefined ? undefined : decode(record, chunksOf(record));
  }

  /** Later than in any row of the hash, even within a millisecond or after the clock was set back. */
  function nextUsed(hash: string): number {
    // With SQL's own `max`, a write takes nearly twice as long.
    return Math.max(Date.now(), ...selectUsed.all(hash).map(({ used }) => Number(used) + 1));
  }

  /** A chunk lives as long as any later one, so as a rule the first that needs no change ends the work. */
  function put({ hash, policy, lineage, permanent }: LineageEntry, check: "new_chunks" | "all_chunks"): void {
    const { record, chunks } = encode(lineage);
    const used = nextUsed(hash);
    writeRecord.run(hash, policy, record, permanent ? 1 : 0, used);
    if (chunks.length === 0) return;
    // The row may have been permanent before. `RETURNING` would tell, but doubles the cost of every write.
    const lasting = Number(selectRecord.get(hash, policy)?.lasting);
    // Rounded up, so that a chunk is renewed once a day and still outlives the record.
    const chunkUsed = Math.ceil(used / DAY_MS) * DAY_MS;
    for (const { id, previousId, text } of chunks) {
      const { changes } = writeChunk.run(id, previousId ?? null, text, chunkUsed, lasting);
      if (changes === 0 && check === "new_chunks") break;
    }
  }

  function writeEntries<T>(entries: readonly LineageEntry[], work: () => T): T {
    // Waiting for the disk is worth it only where a power cut would cost more than a cache miss.
    const flush = entries.some(({ permanent }) => permanent);
    return write(
      () => {
        const result = work();
        sweep();
        return result;
      },
      { flush },
    );
  }

  function renew(hash: string): void {
    try {
      // It is read again under the lock, since another process may have replaced it.
      writeEntries([], () => {
        const [newest] = longest([hash]).entries;
        if (newest) put(newest, "new_chunks");
      });
    } catch {
      // On a full disk, the read is still good without the write.
    }
  }

  return {
    find(hashes) {
      const { entries, used = Date.now() } = read(() => longest(hashes));
      // Once a day is enough.
      if (entries[0] && Date.now() - used > DAY_MS) renew(entries[0].hash);
      return entries;
    },
    add: (entries) =>
      writeEntries(entries, () => {
        const earlier = inPlaceOf(entries[0]);
        if (!earlier) for (const entry of entries) put(entry, "new_chunks");
        return earlier ?? entries[0].lineage;
      }),
    replace: (entries) =>
      writeEntries(entries, () => {
        for (const entry of entries) put(entry, "new_chunks");
      }),
    restore: (entries) =>
      writeEntries(entries, () => {
        for (const entry of entries) if (!inPlaceOf(entry)) put(entry, "all_chunks");
      }),
    read: (key) => decodeValue(read(() => readValue.get(key, Date.now()))?.value),
    write: (key, value, lifeMs) =>
      write(() => {
        if (value === undefined) removeValue.run(key);
        else writeValue.run(key, JSON.stringify(value), lifeMs === undefined ? null : Date.now() + lifeMs);
      }),
    close: () => db.close(),
  };
}
