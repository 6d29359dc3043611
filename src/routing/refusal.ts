/** An upstream's refusal of a request: a 400 or 422, or an error where a reply should begin. */
export interface Refusal {
  /** What its wording shows beyond doubt. */
  readonly cause: /** The client's request or account, as with a context overflow or a rate limit. Nothing plainer can help. */
    | "client"
    /** Thinking that was signed against another history. */
    | "signature"
    /** Updates are not supported at all. */
    | "updates"
    /** It calls itself a fault of the server, which may pass, or may be a gateway's word for a refusal. */
    | "server"
    | "unknown";
  /** The start of the error as it came. It is compared, and never stored or shown. */
  readonly text: string;
}
