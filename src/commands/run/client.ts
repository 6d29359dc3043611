import { UserFacingError } from "../../errors.ts";
import type { Variables } from "../../settings/paths.ts";
import type { BorrowedHeader } from "../../settings/proxy.ts";
import { findFlag, firstOperand } from "./find-options.ts";

export const CLIENT_NAMES = ["codex", "claude"] as const;
export type ClientName = (typeof CLIENT_NAMES)[number];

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
}

/** Where a client would send its requests, and how to make it send them to a proxy instead. */
export interface ClientSetup {
  readonly upstream: string;
  /** The client's variables, including those that it loads from its own files. */
  readonly variables: Variables;
  /** Files of certificate authorities that the client was told to trust. */
  readonly authorityFiles: readonly (string | undefined)[];
  /** The command line names an effort, which then holds for the whole run. */
  readonly effortIsTyped: boolean;
  readonly borrowedHeader?: BorrowedHeader | undefined;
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

/** Throws if `args` hold one of `flags`, or run one of `commands`. */
export function refuseUnroutedUse(args: readonly string[], flags: readonly string[], commands: RegExp): void {
  const found = findFlag(args, flags) ?? commands.exec(firstOperand(args) ?? "")?.[0];
  if (found) throw new CannotRouteError(`"${found}" makes no model call that a private proxy can serve.`);
}
