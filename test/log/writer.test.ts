import { mkdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { rotatedFiles } from "../../src/log/files.ts";
import { createLogWriter } from "../../src/log/writer.ts";
import { createNotices } from "../../src/routing/notices.ts";
import { request, user } from "../support/items.ts";
import { readLog } from "../support/log.ts";
import { start } from "../support/process.ts";
import { rig } from "../support/rig.ts";
import { scratch } from "../support/scratch.ts";

test("several processes write whole lines, and lose none to rotation", async () => {
  const path = join(scratch(), "new", "log.jsonl");
  const script = `
    import { createLogWriter } from ${JSON.stringify(import.meta.resolve("../../src/log/writer.ts"))};
    const limits = { fileBytes: 50_000, rotatedFiles: 100, queuedLines: 1000 };
    const log = createLogWriter(process.argv[1], { raise: console.log, clear() {} }, limits);
    for (let n = 0; n < 500; n++) {
      log.append(JSON.stringify({ id: process.pid + "-" + n, pad: "x".repeat(300) }));
      if (n % 10 === 0) await new Promise((resolve) => setTimeout(resolve, 2));
    }
    await log.close();`;
  await Promise.all(
    [1, 2, 3].map(() => start(process.execPath, ["--input-type=module", "-e", script, path]).exited()),
  );
  const rotated = await rotatedFiles(path);
  expect(rotated.length).toBeGreaterThan(3);
  expect(new Set([...rotated, path].flatMap(readLog).map((line) => line.id)).size).toBe(1500);
});

test("keeps only the newest rotated files", async () => {
  const path = join(scratch(), "log.jsonl");
  for (const n of [1, 2, 3, 4]) {
    const log = createLogWriter(path, createNotices(vi.fn()), {
      fileBytes: 1,
      rotatedFiles: 2,
      queuedLines: 9,
    });
    log.append(`${n}`);
    await log.close();
    await new Promise((resolve) => setTimeout(resolve, 2));
  }
  expect((await rotatedFiles(path)).flatMap(readLog)).toEqual([3, 4]);
});

test("starts afresh after half a line, and drops what exceeds its queue", async () => {
  const path = join(scratch(), "log.jsonl");
  writeFileSync(path, '{"torn');
  const show = vi.fn();
  const log = createLogWriter(path, createNotices(show), { fileBytes: 999, rotatedFiles: 1, queuedLines: 2 });
  for (const line of "123456") log.append(line);
  await log.close();
  expect(readFileSync(path, "utf8")).toMatch(/^\{"torn\n1\n2\n(3\n)?$/);
  expect(show.mock.calls.map(([{ message }]) => message)).toEqual([
    expect.stringContaining("cannot keep up"),
    expect.stringContaining("caught up"),
  ]);
});

test("a failing log is told once, and never touches generation", async () => {
  const { send, stateDir, notices } = await rig();
  mkdirSync(join(stateDir, "decisions.jsonl"));
  for (const text of "ab") expect((await send(request([user(text)]))).status).toBe(200);
  await vi.waitFor(() => expect(notices).toEqual([expect.stringContaining("EISDIR")]));
  rmdirSync(join(stateDir, "decisions.jsonl"));
  await send(request([user("c")]));
  await vi.waitFor(() => expect(notices[1]).toContain("written again"));
});

test("a line that waits for a background verdict is written at exit without it", async () => {
  const { send, jev, stateDir, close } = await rig({ shadow: true });
  jev.choose = () => new Promise(() => {});
  await send(request([user("go")]), { session: "not a\nsession id" });
  await close();
  expect(readLog(join(stateDir, "decisions.jsonl"))).toMatchObject([
    { outcome: "completed", verdict: null, session: null },
  ]);
});

test("an exit while the file is being opened loses no line", async () => {
  const path = join(scratch(), "log.jsonl");
  const script = `
    import { createLogWriter } from ${JSON.stringify(import.meta.resolve("../../src/log/writer.ts"))};
    const log = createLogWriter(process.argv[1], {});
    log.append("1");
    log.close();
    process.exit();`;
  await start(process.execPath, ["--input-type=module", "-e", script, path]).exited();
  expect(readLog(path)).toEqual([1]);
});
