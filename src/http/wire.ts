import type { Wire } from "../routing/wire.ts";
import type { Fields } from "../wires/values.ts";

/** Input includes cached tokens, and output includes reasoning. */
export interface Usage {
  readonly input_tokens: number | null;
  readonly cached_input_tokens: number | null;
  readonly cache_write_tokens: number | null;
  readonly output_tokens: number | null;
  readonly reasoning_tokens: number | null;
}

export interface Ending {
  /** `completed`, `incomplete`, `failed`, `cancelled` or a local error's code. */
  readonly outcome: string;
  readonly usage?: Usage | undefined;
}

/** The upstream takes no updates at all, or will not have one of them: that at `index`, if it says. */
export type Objection = { readonly to: "all" } | { readonly to: "one"; readonly index: number | undefined };

/** A wire that travels as JSON over HTTP, and so also has replies to read. */
export interface HttpWire extends Wire<Buffer, Buffer[]> {
  /** Whether a stream event can bear on the ending. No other event is parsed. */
  mayEnd(name: string | undefined, data: string): boolean;
  /** What a stream event adds to the ending known so far. */
  readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending>;
  /** The ending of a reply that was not streamed. */
  readReply(reply: Fields): Ending;
  /** What a 400 says about our updates, which went out at `indexes`. */
  readObjection(error: Fields, text: string, indexes: readonly number[]): Objection | undefined;
}
