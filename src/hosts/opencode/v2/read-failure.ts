import type { Conversation } from "../../../routing/conversation.ts";
import { fields, string } from "../../../values.ts";
import { isRefusalStatus, mayBeFaultOfRequest, readRefusal } from "../../../wires/upstream-errors.ts";
import type { ReplyOutcome } from "../../fetch/inspect-reply.ts";

/**
 * What the error in the host's `retry` hook says about a request that got no output. `jsonReply`: the reply was
 * JSON and no stream. Under a 200 that can only be an error, which the host takes for a cut stream.
 */
export function readFailure(
  error: unknown,
  jsonReply: boolean,
  request?: Conversation,
): Exclude<ReplyOutcome, { kind: "accepted" }> {
  const { status: given, message, response } = fields(error);
  const body = string(fields(response).body);
  // Over a WebSocket the status is inside the error event.
  const status = Number(given ?? /"status":\s*(\d+)/.exec(body ?? "")?.[1] ?? 200);
  if (isRefusalStatus(status) || (status === 200 && (body !== undefined || jsonReply)))
    return { kind: "refused", refusal: readRefusal(body ?? String(message), status, request) };
  return { kind: mayBeFaultOfRequest(status) || given === 200 ? "failed" : "other" };
}
