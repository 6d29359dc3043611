import { execFileSync } from "node:child_process";
import { existsSync, globSync, mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = dirname(fileURLToPath(new URL("../../package.json", import.meta.url)));

const platform = `${process.platform}-${process.arch}`;

/** The real programs that the tests run: their makers' package for this platform, and the file to start. */
export const PROGRAMS = {
  "opencode 1.19.5": [`opencode-${platform}@1.19.5`, "bin/opencode"],
  "opencode 1.18.29": [`opencode-${platform}@1.18.29`, "bin/opencode"],
  "opencode 2.2.5": [`@opencode/cli-${platform}@2.2.5`, "bin/opencode"],
  "opencode 2.1.2": [`@opencode/cli-${platform}@2.1.2`, "bin/opencode"],
  "claude 2.1.358": [`@anthropic-ai/claude-code-${platform}@2.1.358`, "claude"],
  "codex 0.177.4": [`@openai/codex@0.177.4-${platform}`, "vendor/*/bin/codex"],
};

/** Set by `npm run test:all`. */
export const TEST_ALL = Boolean(process.env.JEV_TEST_ALL);

const OLDER_VERSIONS = ["1.18.29", "2.1.2"];

/** Those of these versions that this run tests. */
export const versions = (...all) => all.filter((each) => TEST_ALL || !OLDER_VERSIONS.includes(each));

/** The path of a program, which is installed under `.cache/hosts` at first use. */
export function program(name) {
  const [spec, file] = PROGRAMS[name];
  const folder = join(ROOT, ".cache", "hosts", name.replace(" ", "-"));
  if (!existsSync(folder)) {
    console.error(`Installing ${name} into .cache/hosts`);
    mkdirSync(dirname(folder), { recursive: true });
    const staging = mkdtempSync(`${folder}-`);
    const args = ["install", "--prefix", staging, "--ignore-scripts", "--loglevel=error", `host@npm:${spec}`];
    execFileSync("npm", args, { stdio: ["ignore", "ignore", "inherit"] });
    renameSync(staging, folder);
  }
  return globSync(join(folder, "node_modules", "host", file))[0];
}
