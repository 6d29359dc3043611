// Runs a development command on Node 24 with the dependencies installed, setting up either if it must.
// Plain JavaScript, because it starts on whichever Node is on PATH.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const NODE_MAJOR = 24;
const root = fileURLToPath(new URL("..", import.meta.url));
const onWindows = process.platform === "win32";

/** For the steps that come before the dependencies are there. */
function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function fetchNode() {
  const prefix = join(root, ".cache", "node");
  const node = join(prefix, onWindows ? "node.exe" : "bin/node");
  if (existsSync(node)) return node;
  if (spawnSync("micromamba", ["--version"]).error) {
    console.error(`This needs Node ${NODE_MAJOR}, and found ${process.version}.`);
    console.error(`Install Node ${NODE_MAJOR}, or install micromamba so that this script can fetch it.`);
    process.exit(1);
  }
  console.error(`Installing Node ${NODE_MAJOR} from conda-forge into .cache/node`);
  run("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", `nodejs=${NODE_MAJOR}`]);
  return node;
}

if (Number.parseInt(process.versions.node, 10) < NODE_MAJOR) {
  run(fetchNode(), process.argv.slice(1));
  process.exit(0);
}

// Set in place: Windows spells it "Path", and a copy of the environment would end up with both.
process.env.PATH = [join(root, "node_modules", ".bin"), dirname(process.execPath), process.env.PATH].join(
  delimiter,
);

const stamp = join(root, "node_modules", ".lock-digest");
const digest = createHash("sha256")
  .update(readFileSync(join(root, "package-lock.json")))
  .digest("hex");
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== digest) {
  // On Windows npm is a .cmd file, which only a shell can start.
  run("npm ci --include=dev --ignore-scripts", [], { shell: true, stdio: ["ignore", 2, 2] });
  writeFileSync(stamp, digest);
}

const [command, ...args] = process.argv.slice(2);
const { execaSync } = await import("execa");
const result = execaSync(command, args, { cwd: root, stdio: "inherit", reject: false });
if (result.code) console.error(`Could not run ${command}: ${result.code}`);
process.exitCode = result.exitCode ?? 1;
