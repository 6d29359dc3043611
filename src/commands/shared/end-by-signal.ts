import { constants } from "node:os";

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
