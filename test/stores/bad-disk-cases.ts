import { spawnSync } from "node:child_process";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { start } from "../support/process.ts";
import { scratch } from "../support/scratch.ts";

const UNSHARE = ["--map-root-user", "--mount"];
const canMount = spawnSync("unshare", [...UNSHARE, "mount", "-t", "tmpfs", "tmpfs", tmpdir()]).status === 0;

/** The same tests for each runtime, since each has its own SQLite. */
export function testBadDisks(runtime) {
  describe.runIf(canMount).each(["full", "read-only"])("after a restart on a %s disk", (trouble) => {
    test.each([
      ["alone", []],
      ["with its log and index", ["-wal", "-shm"]],
      ["with its log", ["-wal"]],
    ])("state.db %s is read, and written once the disk allows", async (_, sideFiles) => {
      const folder = scratch();
      const script = join(import.meta.dirname, "bad-disk.ts");
      const env = { HOME: folder, PATH: "/usr/bin:/bin", BUN_BE_BUN: "1" };
      const args = [...UNSHARE, runtime, script, folder, trouble, ...sideFiles];
      const { code, stdout, stderr } = await start("unshare", args, { cwd: folder, env }).exited();
      expect(code, stderr).toBe(0);
      expect(JSON.parse(stdout)).toEqual({
        found: 200,
        value: "value",
        savedDuring: false,
        leaked: 0,
        savedAfter: true,
        kept: ["before", "after"],
        notices: [expect.stringContaining("cannot be saved"), expect.stringContaining("saved again")],
      });
    });
  });
}
