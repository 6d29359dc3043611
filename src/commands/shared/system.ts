import { existsSync, realpathSync } from "node:fs";
import { constants } from "node:os";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";

const TIMEOUT_MS = 60_000;

/** Ctrl-C, `kill`, and a terminal that has closed. */
export const STOP_SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP"];

/**
 * Ends this process as `signal` would have. A shell stops its script after Ctrl-C only if the command died of
 * the signal, so that is tried first. Windows cannot raise one, and gets the exit code that shells report.
 */
export function endBySignal(signal: NodeJS.Signals): never {
  if (process.platform !== "win32" && STOP_SIGNALS.includes(signal))
    process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]);
}

/** What a program prints, or nothing if it is missing, fails or hangs. */
export async function programOutput(program: string, args: readonly string[]): Promise<string | undefined> {
  // What is on PATH may be a script that starts the real program, and both must end at the time limit.
  const options = { stdin: "ignore", timeout: TIMEOUT_MS, killDescendants: true, reject: false } as const;
  const { failed, stdout } = await execa(program, args, options);
  return failed ? undefined : stdout;
}

/** `path` with its links resolved, as far as it exists. */
export function realPath(path: string): string {
  return existsSync(path) ? realpathSync(path) : join(realPath(dirname(path)), basename(path));
}
