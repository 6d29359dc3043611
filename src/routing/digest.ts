import { createHash } from "node:crypto";

/**
 * The first 132 bits of the parts' SHA-256, in base64url. Stored history hashes are made of this, so a
 * change here orphans every user's lineage.
 */
export function digest(...parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("base64url").slice(0, 22);
}
