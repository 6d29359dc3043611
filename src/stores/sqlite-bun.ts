// OpenCode 1.18's Bun has no `node:sqlite`. The store uses only what the two modules share.
// @ts-expect-error Bun's types are not installed; callers are checked against Node's.
import { Database as BunDatabase, constants } from "bun:sqlite";

interface BunStatement {
  finalize(): void;
}

/** Bun's own `close` leaves the files open until every statement has been garbage-collected. */
export class Database extends BunDatabase {
  readonly #statements: BunStatement[] = [];

  prepare(sql: string): BunStatement {
    const statement = super.prepare(sql);
    this.#statements.push(statement);
    return statement;
  }

  close(): void {
    for (const statement of this.#statements.splice(0)) statement.finalize();
    super.close();
  }
}

export function openReadOnly(uri: string): Database {
  // @ts-expect-error The constructor is Bun's.
  return new Database(uri, constants.SQLITE_OPEN_READONLY | constants.SQLITE_OPEN_URI);
}
