/** An error that an upstream answered with. */
export interface UpstreamError {
  /** Its HTTP status. For an error under a 200 or in a stream, the status that it states or implies, if any. */
  readonly status: number;
  readonly cause: /** It is plainly not the router's doing, or may have been billed. */
    | "unrelated"
    /** The request does not match what came before: a thinking signature, or a thread's first request. */
    | "mismatch"
    | "unknown";
}

/** A 4xx, which unlike a fault of the service will not pass by itself. */
export function isRefusal({ status }: UpstreamError): boolean {
  return status >= 400 && status < 500;
}

/** How a reply began. */
export interface ReplyStart {
  readonly error?: UpstreamError | undefined;
  readonly replyId?: string | undefined;
}

/** What is known of a reply once it has ended. A stream that was only cut has no `error`. */
export interface ReplyEnd extends ReplyStart {
  /** The last `mark` among the reply's items. */
  readonly mark?: string | undefined;
  /** The upstream discarded thinking that was signed against another history. */
  readonly thinkingDropped?: boolean | undefined;
  /** It summarises the history before it, and no effort is in force afterwards. */
  readonly compacted?: boolean | undefined;
  /** It holds this compaction item, and after it an update that repeats the effort in force. */
  readonly compactionId?: string | undefined;
}
