import type { Wire } from "../routing/wire.ts";
import type { Fields } from "../values.ts";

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
  /** The upstream discarded thinking that was signed against another history. */
  readonly thinkingDropped?: boolean | undefined;
}

/** What a 400 is against. */
export type Objection =
  /** The upstream takes no updates at all. */
  | { readonly to: "all" }
  /** It will not have one of them: that at `index`, if it says. */
  | { readonly to: "one"; readonly index: number | undefined }
  /** The history has lost updates that replies were signed against, or with `abandon`, has to lose them. */
  | { readonly to: "history"; readonly abandon: boolean };

export interface Edited {
  /** The new body. */
  readonly pieces: readonly Buffer[];
  /** Values that these comma-separated headers must list. */
  readonly listed?: Readonly<Record<string, readonly string[]>>;
}

/** The headers that an edited request needs, given a way to read the ones that it has. */
export function addedHeaders(
  { listed = {} }: Edited,
  get: (name: string) => string | null | undefined,
): Record<string, string> {
  const entries = Object.entries(listed).flatMap(([name, values]) => {
    const present = get(name);
    const missing = values.filter((value) => !present?.split(",").some((each) => each.trim() === value));
    return missing.length > 0 ? [[name, [present, ...missing].filter(Boolean).join(",")]] : [];
  });
  return Object.fromEntries(entries);
}

/** A wire that travels as JSON over HTTP, and so also has replies to read. */
export interface HttpWire extends Wire<Buffer, Edited> {
  /** The status for refusing a well-formed request that no retry would mend. */
  readonly refusalStatus: number;
  /** Whether a stream event can bear on the ending. No other is parsed. A reply is a stream unless it opens with `{`. */
  mayEnd(name: string | undefined, data: string): boolean;
  /** The fields of the ending that an event sets. A stream that never sets `outcome` has failed. */
  readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending>;
  /** The ending of a reply that was not streamed. */
  readReply(reply: Fields): Ending;
  /** What a 400 says about our updates, which went out at `indexes`. No other status is looked into. */
  readObjection(error: UpstreamError, indexes: readonly number[]): Objection | undefined;
}

export interface UpstreamError {
  /** The message of the body's `error`, or else the whole body. */
  readonly message: string;
  readonly param?: string | undefined;
}
