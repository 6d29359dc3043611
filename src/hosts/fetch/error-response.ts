import { MalformedRequestError, RejectedRequestError, type UserFacingError } from "../../errors.ts";

/** What makes OpenCode retry a request whatever its status, if it stands anywhere in the error. */
const RETRY_WORDS =
  /429|50[0234]|524|rate.limit|overloaded|terminated|unavailable|(?:server|internal|network|connection).error|time[d ]+out|try again|enotfound|econn|etimedout/gi;

/** A name or a byte offset in a message may contain one by chance. A word joiner breaks it invisibly. */
function withoutRetryWords(message: string): string {
  return message.replace(RETRY_WORDS, (word) => `${word[0]}\u2060${word.slice(1)}`);
}

/** The one error shape that every client displays. `rejectionStatus` replaces a 400 for a well-formed request. */
export function errorResponse(cause: UserFacingError, rejectionStatus = 400): Response {
  const { code, message } = cause;
  const given = cause instanceof RejectedRequestError ? cause.status : 400;
  const status = given === 400 && !(cause instanceof MalformedRequestError) ? rejectionStatus : given;
  const error =
    status < 500
      ? { type: "invalid_request_error", code, message: withoutRetryWords(message) }
      : { type: "api_error", code, message };
  return Response.json({ type: "error", error }, { status });
}
