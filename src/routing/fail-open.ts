import { errorLabel, UserFacingError } from "../errors.ts";
import { type Call, isOptedIn } from "./call.ts";
import type { Notices } from "./notices.ts";
import type { StepFacts } from "./step.ts";

/**
 * Handles an error in reading or routing a request. A fault of the router's own lets the request go untouched,
 * and so does any error where the user has not asked for routing. Returns what to log, if anything.
 */
export function failOpen(error: unknown, call: Call, notices: Notices): StepFacts | undefined {
  call.signal.throwIfAborted();
  if (!isOptedIn(call.intent)) return undefined;
  if (error instanceof UserFacingError) throw error;
  notices.raise(
    "router error",
    `The router failed on a request (${errorLabel(error)}), and sent it as it was. Please report this.`,
  );
  return { kind: "unroutable", model: undefined, reason: "router_error", sends: 1 };
}
