import { spawn, spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { errorLabel } from "../../errors.ts";
import type { Variables } from "../../settings/table.ts";

export interface ProcessSpec {
  readonly program: string;
  /** Without any, `program` is a line for the shell. */
  readonly args?: readonly string[];
  readonly env: Variables;
  readonly input?: string;
}

export interface ProcessResult {
  readonly code: number | null;
  readonly timedOut: boolean;
  readonly seconds: number;
  /** The end of what it printed. */
  readonly output: string;
}

const KEPT_CHARS = 8000;
/** Time for OpenCode to write its last log lines. */
const GRACE_MS = 2000;
const DRAIN_MS = 200;

/** The process groups of `pid` and its descendants: OpenCode gives each shell command a group of its own. */
function groupsUnder(pid: number): number[] {
  const listing = spawnSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { encoding: "utf8" }).stdout ?? "";
  const rows = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const family = new Set([pid]);
  for (const member of family)
    for (const [child, parent] of rows) if (child && parent === member) family.add(child);
  return [...family].filter(
    (id) => id === pid || rows.some(([each, , group]) => each === id && group === id),
  );
}

function signalGroups(groups: readonly number[], signal: NodeJS.Signals): void {
  for (const group of groups) {
    try {
      process.kill(-group, signal);
    } catch {
      // It has ended already.
    }
  }
}

/** Runs until the command exits, `limit` seconds pass or `stop` fires, and then ends what it started. */
export async function runProcess(
  { program, args, env, input }: ProcessSpec,
  cwd: string,
  limit: number,
  stop: AbortSignal,
): Promise<ProcessResult> {
  const began = performance.now();
  // OpenCode believes PWD over its real working folder.
  const child = spawn(program, args ?? [], { cwd, env: { ...env, PWD: cwd }, shell: !args, detached: true });
  const closed = new Promise((resolve) => child.on("close", resolve));
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-KEPT_CHARS);
    });
  child.stdin.on("error", () => {}).end(input);

  let groups = child.pid ? [child.pid] : [];
  let timedOut = false;
  let force: NodeJS.Timeout | undefined;
  const end = (): void => {
    if (!child.pid || force) return;
    groups = groupsUnder(child.pid);
    signalGroups(groups, "SIGTERM");
    force = setTimeout(() => signalGroups(groups, "SIGKILL"), GRACE_MS);
  };
  const timer = setTimeout(() => {
    timedOut = true;
    end();
  }, limit * 1000);
  stop.addEventListener("abort", end);
  if (stop.aborted) end();

  const code = await new Promise<number | null>((resolve) => {
    child.on("exit", resolve).on("error", (error) => {
      output = `${program} cannot be started (${errorLabel(error)}).`;
      resolve(null);
    });
  });
  const seconds = (performance.now() - began) / 1000;
  clearTimeout(timer);
  clearTimeout(force);
  stop.removeEventListener("abort", end);
  signalGroups(groups, "SIGKILL");
  // A daemon that left the process group may hold the pipes open for ever.
  await Promise.race([closed, sleep(DRAIN_MS)]);
  child.stdout.destroy();
  child.stderr.destroy();
  return { code, timedOut, seconds, output: stripVTControlCharacters(output) };
}
