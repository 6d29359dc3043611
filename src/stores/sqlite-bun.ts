// OpenCode 1.18's Bun has no `node:sqlite`. The store uses only what the two modules share.
// @ts-expect-error Bun's types are not installed; callers are checked against Node's.
export { Database } from "bun:sqlite";
