import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { createIfMissing } from "../../src/stores/sqlite-files.ts";
import { scratch } from "../support/scratch.ts";

vi.mock("node:fs", async (original) => {
  const fs = await original();
  return { ...fs, existsSync: vi.fn(fs.existsSync) };
});

const FILES = ["state.db", "state.db-shm", "state.db-wal"];

test("the side files of a deleted database are removed", () => {
  const folder = scratch();
  for (const name of FILES.slice(1)) writeFileSync(join(folder, name), "stale");
  createIfMissing(join(folder, "state.db"));
  expect(readdirSync(folder)).toEqual(["state.db"]);
});

test("those of a process that creates the database at the same moment are not", () => {
  const folder = scratch();
  existsSync.mockImplementationOnce(() => {
    for (const name of FILES) writeFileSync(join(folder, name), "in use");
    return false;
  });
  createIfMissing(join(folder, "state.db"));
  expect(readdirSync(folder).sort()).toEqual(FILES);
});
