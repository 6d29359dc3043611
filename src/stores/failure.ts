import { errorLabel } from "../errors.ts";

export type StoreFailure =
  /** The database was deleted, and should be opened anew. */
  | "removed"
  /** Another process holds its lock. */
  | "locked"
  /** Waiting will not fix it. */
  | "damaged"
  /** A later version wrote it, in a format that this one must leave alone. */
  | "newer"
  | "read_only"
  | "other";

/** An error whose `code` is safe to show to the user. */
export function storeError(code: string): Error {
  return Object.assign(new Error(`The store failed (${code})`), { code });
}

/** Node's SQLite describes an error in words, and Bun's by a constant's name. */
export function failureOf(error: unknown): StoreFailure {
  const label = errorLabel(error);
  if (label === "removed") return "removed";
  if (label === "written by a newer version") return "newer";
  if (/readonly/i.test(label)) return "read_only";
  if (/locked|SQLITE_BUSY/i.test(label)) return "locked";
  return /malformed|not a database|SQLITE_(?:CORRUPT|NOTADB)/.test(label) ? "damaged" : "other";
}
