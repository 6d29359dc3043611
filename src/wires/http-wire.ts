import type { Conversation, Wire } from "../routing/read/conversation.ts";
import type { ReplyEnd } from "../routing/read/reply.ts";
import type { Fields } from "../values.ts";

/** Input includes cached tokens, and output includes reasoning. */
export interface Usage {
  readonly input_tokens: number | null;
  readonly cached_input_tokens: number | null;
  readonly cache_write_tokens: number | null;
  /** The part of the cache writes that has the longer, dearer lifetime. */
  readonly cache_write_long_tokens: number | null;
  readonly output_tokens: number | null;
  readonly reasoning_tokens: number | null;
}

export interface Ending extends ReplyEnd {
  /** `completed`, `incomplete`, `failed`, `cancelled` or a local error's code. */
  readonly outcome: string;
  readonly usage?: Usage | undefined;
  /** The tier that it was served and billed at, such as `priority`, or on Claude its `speed`. */
  readonly serviceTier?: string | undefined;
}

export interface EditedRequest {
  /** The new body, mostly as views of the old one. */
  readonly pieces: readonly Buffer[];
  /** Values that these comma-separated headers must list. */
  readonly listed?: Readonly<Record<string, readonly string[]>>;
}

/** What a host knows about a request's model that its body does not show. */
export interface ModelHints {
  /** The model that the path names, as on Vertex. The body then needs none. */
  readonly modelInPath?: string | undefined;
  /** The catalogue's id for a model whose own name says nothing, such as an Azure deployment or an alias. */
  readonly knownAs?: string | undefined;
}

/** A wire that travels as JSON over HTTP, and so also has replies to read. */
export interface HttpWire extends Wire<Buffer, EditedRequest> {
  read(body: Buffer, hints?: ModelHints): Conversation<EditedRequest>;
  /** The status for rejecting a well-formed request that no retry would help. */
  readonly rejectionStatus: number;
  /** Words that stand in every stream event which `readEvent` needs. No other is parsed, except an error. */
  readonly eventWords: RegExp;
  /** The fields of the ending that an event sets. A stream that never sets `outcome` has failed. */
  readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending>;
  /** The ending of a reply that was not streamed. */
  readReply(reply: Fields): Ending;
  /** A request for a few tokens, with an update to an effort that does not exist and no text of the user's. */
  stripCheck(model: string, hints?: ModelHints): EditedRequest;
}

/** The effort in that request. */
export const NO_SUCH_EFFORT = "jev-router-check";
