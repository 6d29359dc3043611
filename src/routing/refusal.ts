/** A request that the router answers itself. The message is shown to the user, so it says what to do. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }
}

/** The refusal of a request that is not well formed, which no upstream would take either. */
export class Malformed extends Refusal {}
