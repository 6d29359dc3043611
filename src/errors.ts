/** An expected failure. Its message is shown to the user, so it says what to do. */
export class UserFacingError extends Error {
  override readonly name: string = "UserFacingError";
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

/** A request that the router answers itself, with this HTTP status. */
export class RejectedRequestError extends UserFacingError {
  override readonly name = "RejectedRequestError";
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(code, message);
    this.status = status;
  }
}

/** A request that is not well formed, which no upstream would take either. */
export class MalformedRequestError extends RejectedRequestError {}

/** A label for an I/O failure that is safe to show: messages can quote URLs, keys and data. */
export function errorLabel(error: unknown): string {
  const { code, errstr, name } = Object(error) as Record<string, unknown>;
  return String([errstr, code, name].find((each) => typeof each === "string") ?? "unknown");
}
