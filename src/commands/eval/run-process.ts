import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { execa, execaSync } from "execa";
import { errorLabel } from "../../errors.ts";
import type { Variables } from "../../settings/paths.ts";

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

/**
 * The process groups that descendants of `pid` lead. OpenCode gives each shell command a group of its own, which
 * a signal to OpenCode's group misses. Windows has no groups, and there execa ends the whole tree.
 */
function groupsUnder(pid: number | undefined): number[] {
  if (!pid || process.platform === "win32") return [];
  const listing = execaSync("ps", ["-A", "-o", "pid=,ppid=,pgid="], { reject: false }).stdout ?? "";
  const rows = listing.split("\n").map((line) => line.trim().split(/\s+/).map(Number));
  const family = new Set([pid]);
  for (const member of family)
    for (const [child, parent] of rows) if (child && parent === member) family.add(child);
  return [...family].filter(
    (id) => id !== pid && rows.some(([each, , group]) => each === id && group === id),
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
  const child = execa(program, args ?? [], {
    cwd,
    // OpenCode believes PWD over its real working folder.
    env: { ...env, PWD: cwd },
    extendEnv: false,
    shell: !args,
    input: input ?? "",
    buffer: false,
    reject: false,
    killDescendants: true,
    forceKillAfterDelay: GRACE_MS,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding("utf8").on("data", (text: string) => {
      output = (output + text).slice(-KEPT_CHARS);
    });

  let groups: number[] = [];
  let timedOut = false;
  function end(): void {
    groups = [...groups, ...groupsUnder(child.pid)];
    signalGroups(groups, "SIGTERM");
    child.kill();
  }
  const timer = setTimeout(() => {
    timedOut = true;
    end();
  }, limit * 1000);
  stop.addEventListener("abort", end);
  if (stop.aborted) end();

  // execa also waits for the pipes to close, which whatever the command left running would hold open.
  await Promise.race([child, new Promise((resolve) => child.nodeChildProcess.once("exit", resolve))]);
  const seconds = (performance.now() - began) / 1000;
  clearTimeout(timer);
  stop.removeEventListener("abort", end);
  signalGroups(groups, "SIGKILL");
  child.kill("SIGKILL");
  // A daemon that left the process group may hold them for ever.
  await Promise.race([child, sleep(DRAIN_MS)]);
  child.stdout.destroy();
  child.stderr.destroy();

  const result = await child;
  if (!child.pid) output = `${program} cannot be started (${errorLabel(result)}).`;
  return { code: result.exitCode ?? null, timedOut, seconds, output: stripVTControlCharacters(output) };
}
