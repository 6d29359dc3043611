export { DatabaseSync as Database } from "node:sqlite";
