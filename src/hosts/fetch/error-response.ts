import { MalformedRequestError, RejectedRequestError, type UserFacingError } from "../../errors.ts";

/**
 * OpenCode tries six times, whatever the status, if a message holds "503" or the like, as a name or a path may.
 * With this header it does so at once, and does not keep the user waiting for a minute.
 */
const NO_WAIT = { "retry-after-ms": "0" };

/** The one error shape that every client displays. `rejectionStatus` replaces a 400 for a well-formed request. */
export function errorResponse(cause: UserFacingError, rejectionStatus = 400): Response {
  const { code, message } = cause;
  const given = cause instanceof RejectedRequestError ? cause.status : 400;
  const status = given === 400 && !(cause instanceof MalformedRequestError) ? rejectionStatus : given;
  const mayPass = status >= 500;
  const error = { type: mayPass ? "api_error" : "invalid_request_error", code, message };
  return Response.json({ type: "error", error }, { status, headers: mayPass ? {} : NO_WAIT });
}
