import { errorLabel, UserFacingError } from "../errors.ts";
import type { Call } from "./decide.ts";
import type { Notices } from "./notices.ts";
import type { Step } from "./step.ts";
import type { Conversation, Unroutable } from "./wire.ts";

export interface Plan<Sent> {
  /** Absent if the request could not be read. */
  readonly read?: Conversation<Sent> | Unroutable<Sent>;
  /** Absent if the request is none of the router's business. */
  readonly step?: Step<Sent> | undefined;
}

/** Runs `plan`. A fault of the router's own lets the request go untouched, and so does any if it is unchosen. */
export async function failOpen<Sent>(
  notices: Notices,
  call: Call,
  plan: () => Promise<Plan<Sent>>,
): Promise<Plan<Sent>> {
  try {
    return await plan();
  } catch (error) {
    call.signal.throwIfAborted();
    if (call.unchosen) return {};
    if (error instanceof UserFacingError) throw error;
    notices.raise(
      "router error",
      `The router failed on a request (${errorLabel(error)}), and sent it as it was. Please report this.`,
    );
    return { step: { kind: "unroutable", model: null, reason: "router_error" } };
  }
}
