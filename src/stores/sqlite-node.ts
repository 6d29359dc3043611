import { DatabaseSync } from "node:sqlite";

export { DatabaseSync as Database };

export function openReadOnly(uri: string): DatabaseSync {
  return new DatabaseSync(uri, { readOnly: true });
}
