import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";

// What `status` needs of the settings. It imports no package, since that command must start at once.

export type Variables = Readonly<Record<string, string | undefined>>;

/** The words that turn a setting on or off. */
export const SWITCH: ReadonlyMap<string, boolean> = new Map([
  ...["true", "1", "yes", "on"].map((word) => [word, true] as const),
  ...["false", "0", "no", "off"].map((word) => [word, false] as const),
]);

export function expandHome(path: string): string {
  return path.replace(/^~(?=$|[/\\])/, () => homedir());
}

export function absolutePath(text: string): string {
  return text && resolve(expandHome(text));
}

export function defaultStateDir({ XDG_STATE_HOME }: Variables): string {
  const home =
    XDG_STATE_HOME && isAbsolute(XDG_STATE_HOME) ? XDG_STATE_HOME : join(homedir(), ".local", "state");
  return join(home, "opencode-jev-router");
}

export function logIn(stateDir: string): string {
  return join(stateDir, "decisions.jsonl");
}

/** The log's path by the variables alone. Yields nothing if they turn it off. */
export function defaultLogPath(variables: Variables): string | undefined {
  const [path = "", stateDir = ""] = [
    variables.JEV_DECISIONS_LOG_PATH?.trim(),
    variables.JEV_STATE_DIR?.trim(),
  ];
  if (SWITCH.has(path.toLowerCase())) return undefined;
  return absolutePath(path) || logIn(absolutePath(stateDir) || defaultStateDir(variables));
}

/** The folder that this package is installed in. */
export const PACKAGE_ROOT: string = resolve(import.meta.dirname, "../..");
