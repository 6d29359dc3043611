// A restart on a disk that takes no writes. It mounts one, so it runs in a mount namespace of its own.
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { createNotices } from "../../src/routing/notices.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { withMemoryFallback } from "../../src/stores/with-memory-fallback.ts";
import { longEntry } from "./long-entries.ts";

const [folder, trouble, ...sideFiles] = process.argv.slice(2);
// The name has characters that mean something in a URI.
const disk = join(folder, "a disk?#%41");
const path = join(disk, "state.db");
const filler = join(disk, "filler");
const mount = (...args) => execFileSync("mount", [...args, disk]);

const TROUBLES = {
  full: {
    begin: () => spawnSync("dd", ["if=/dev/zero", `of=${filler}`, "bs=4096"]),
    end: () => rmSync(filler),
  },
  "read-only": { begin: () => mount("-o", "remount,ro"), end: () => mount("-o", "remount,rw") },
};

const entry = (hash) => longEntry(hash, 200, { permanent: true });
const earlier = join(folder, "state.db");
const writer = openSqliteStore(earlier);
writer.add([entry("before")]);
writer.write("key", "value");
// Left open, it has all of that in its log, as after a crash.
if (sideFiles.length === 0) writer.close();

mkdirSync(disk);
mount("-t", "tmpfs", "-o", "size=1m", "tmpfs");
for (const suffix of ["", ...sideFiles]) copyFileSync(earlier + suffix, path + suffix);
TROUBLES[trouble].begin();

const notices = [];
const store = withMemoryFallback(
  () => openSqliteStore(path),
  "the store",
  createNotices(({ message }) => notices.push(message)),
);
const updatesAt = async (from, hash) => (await from.find([hash])).entries[0]?.lineage.updates.length;

/** Only those on the disk, since Bun opens and closes files of its own in the background. */
function openFiles() {
  const deviceOf = (file) => statSync(file, { throwIfNoEntry: false })?.dev;
  return readdirSync("/proc/self/fd").filter((fd) => deviceOf(`/proc/self/fd/${fd}`) === deviceOf(disk))
    .length;
}

const found = await updatesAt(store, "before");
const value = await store.read("key");
const savedDuring = Boolean(await store.add([entry("during")]));
await store.find(["before"]);
const filesBefore = openFiles();
for (let n = 0; n < 20; n++) await store.find(["before"]);
const leaked = openFiles() - filesBefore;

TROUBLES[trouble].end();
const savedAfter = Boolean(await store.add([entry("after")]));
await store.close();
const restarted = openSqliteStore(path);
const kept = ["before", "during", "after"].filter((hash) => restarted.find([hash]).length > 0);
console.log(JSON.stringify({ found, value, savedDuring, leaked, savedAfter, kept, notices }));
