import { constants } from "node:os";

/**
 * Ends this process as `signal` would have. A shell stops its script after Ctrl-C only if the command died of
 * the signal, so that is tried first. Windows cannot raise one, and gets the exit code that shells report.
 */
export function endBySignal(signal: NodeJS.Signals): never {
  if (process.platform !== "win32" && ["SIGINT", "SIGTERM", "SIGHUP"].includes(signal))
    process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]);
}
