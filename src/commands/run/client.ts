import { existsSync, statSync } from "node:fs";
import { dirname } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { readText } from "../../settings/files.ts";
import type { Variables } from "../../settings/paths.ts";
import type { ProxySettings } from "../../settings/proxy.ts";
import { type Fields, fields } from "../../values.ts";
import { realPath } from "../shared/system.ts";

/** How a client is started. */
export interface ClientCommand {
  readonly args: readonly string[];
  readonly env: Variables;
}

export interface PrivateProxy {
  readonly url: string;
  /** Other users can read a command line, so this must never be put in an argument. */
  readonly token: string;
  /** The user's `NO_PROXY` in both spellings, with this proxy's address added. */
  readonly noProxy: Variables;
  /** Where the router logs its steps, if it does. */
  readonly log: string | false;
}

/** Where a client would send its requests, and how to make it send them to a proxy instead. */
export interface ClientSetup {
  readonly upstream: string;
  /** The client's variables, including those that it loads from its own files. */
  readonly variables: Variables;
  /** The outbound proxy and the hosts that are exempt from it, as the client reads them from those. */
  readonly outbound: { readonly proxy: string | undefined; readonly exempt: string | undefined };
  /** Files of certificate authorities that the client was told to trust. */
  readonly authorityFiles: readonly (string | undefined)[];
  /** The command line names an effort, which then holds for the whole run. */
  readonly effortIsTyped: boolean;
  /** What this client needs of the proxy. */
  readonly needs: Pick<ProxySettings, "borrowedHeader" | "withheldHeaders" | "voiceBaseURL">;
  /** What stands before a session's id in the command that resumes it. Absent if the session is not saved. */
  readonly resume: string | undefined;
  /** `scratch` is a folder that only this user can read, and that is removed afterwards. */
  redirect(proxy: PrivateProxy, scratch: string): ClientCommand;
}

/** The client will run without the router. The message completes "…is not routed: ". */
export class CannotRouteError extends UserFacingError {
  override readonly name = "CannotRouteError";

  constructor(reason: string) {
    super("cannot_route", reason);
  }
}

// Reading a client's arguments

interface FoundOption {
  readonly value: string;
  /** The index of the first argument after the option and its value. */
  readonly end: number;
}

/** The arguments before `--`. What follows it is a prompt, however much it looks like an option. */
function beforeSeparator(args: readonly string[]): readonly string[] {
  return args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
}

/** Each use of an option that takes a value: `--config x`, `--config=x`, `-c x`, `-c=x` or `-cx`. */
export function findOptions(args: readonly string[], long: string, short?: string): FoundOption[] {
  return beforeSeparator(args).flatMap((arg, index) => {
    if (arg === long || arg === short) return { value: args[index + 1] ?? "", end: index + 2 };
    if (arg.startsWith(`${long}=`)) return { value: arg.slice(long.length + 1), end: index + 1 };
    if (short && arg.startsWith(short))
      return { value: arg.slice(short.length).replace(/^=/, ""), end: index + 1 };
    return [];
  });
}

/** The first of `flags` that is given, with or without a value. */
export function findFlag(args: readonly string[], flags: readonly string[]): string | undefined {
  return flags.find((flag) => findOptions(args, flag).length > 0);
}

/** The first argument that is no option and cannot be an option's value: `login` in `-c a=1 login`. */
function firstOperand(args: readonly string[]): string | undefined {
  const mayTakeValue = (arg = ""): boolean => /^-[^=]*$/.test(arg);
  return beforeSeparator(args).find((arg, index) => !arg.startsWith("-") && !mayTakeValue(args[index - 1]));
}

/** Throws if `args` hold one of `flags`, or run one of `commands`. */
export function refuseUnroutedUse(args: readonly string[], flags: readonly string[], commands: RegExp): void {
  const found = findFlag(args, flags) ?? commands.exec(firstOperand(args) ?? "")?.[0];
  if (found) throw new CannotRouteError(`"${found}" makes no model call that a private proxy can serve.`);
}

// Reading its files

/** One of a client's files, which is empty if it does not exist. */
export function readConfig(path: string, parse: (text: string) => unknown): Fields {
  // Reading a pipe, as in `--settings <(…)`, would leave nothing in it for the client.
  if (existsSync(path) && !statSync(path).isFile())
    throw new CannotRouteError(`${path} is not a regular file.`);
  const text = existsSync(path) ? readText(path).replace(/^\ufeff/, "") : "";
  try {
    return text.trim() ? fields(parse(text)) : {};
  } catch {
    // The parser's message would quote the file, which may hold a key.
    throw new CannotRouteError(`${path} cannot be parsed.`);
  }
}

/** `folder` and each folder above it, nearest first. */
export function folderAndParents(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...folderAndParents(dirname(folder))];
}

/** The working folder has its links resolved, and `HOME` may not. */
export function isSamePath(a: string, b: string): boolean {
  return realPath(a) === realPath(b);
}
