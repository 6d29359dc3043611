// Runs a development command on Node 24 with the dependencies installed, setting up either if it must.
// Plain JavaScript, because it starts on whichever Node is on PATH.
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const NODE_MAJOR = 24;
const root = fileURLToPath(new URL("..", import.meta.url));

function run(command, args, options) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: "inherit", ...options });
  if (error) console.error(`Could not run ${command}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

function nodeFolder() {
  if (Number.parseInt(process.versions.node, 10) >= NODE_MAJOR) return dirname(process.execPath);
  const prefix = join(root, ".cache", "node");
  if (existsSync(join(prefix, "bin", "node"))) return join(prefix, "bin");
  if (spawnSync("micromamba", ["--version"]).error) {
    console.error(`This needs Node ${NODE_MAJOR}, and found ${process.version}.`);
    console.error(`Install Node ${NODE_MAJOR}, or install micromamba so that this script can fetch it.`);
    process.exit(1);
  }
  console.error(`Installing Node ${NODE_MAJOR} from conda-forge into .cache/node`);
  run("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", `nodejs=${NODE_MAJOR}`]);
  return join(prefix, "bin");
}

const PATH = [join(root, "node_modules", ".bin"), nodeFolder(), process.env.PATH].join(delimiter);
const env = { ...process.env, PATH };

const stamp = join(root, "node_modules", ".lock-digest");
const digest = createHash("sha256")
  .update(readFileSync(join(root, "package-lock.json")))
  .digest("hex");
if (!existsSync(stamp) || readFileSync(stamp, "utf8") !== digest) {
  run("npm", ["ci", "--include=dev", "--ignore-scripts"], { env, stdio: ["ignore", 2, 2] });
  writeFileSync(stamp, digest);
}

const [command, ...args] = process.argv.slice(2);
run(command, args, { env });
