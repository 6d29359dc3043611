import type { Refusal } from "./refusal.ts";

/** What a reply shows only after its beginning. */
export interface ReplyEnd {
  /** Present if it holds an error. A stream that was only cut holds none. */
  readonly errorCause?: Refusal["cause"] | undefined;
  readonly replyId?: string | undefined;
  /** It summarises the history before it, and no effort is in force afterwards. */
  readonly compacted?: boolean | undefined;
  /** It holds this compaction item, and after it an update that repeats the effort in force. */
  readonly compactionId?: string | undefined;
}
