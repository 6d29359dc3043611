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
  /** The upstream discarded thinking that was signed against another history. */
  readonly thinkingDropped?: boolean | undefined;
}

/** What a 400 is against: all updates, one of them (at `index`, if it says), or a history that has lost some. */
export type Objection =
  { readonly to: "all" | "history" } | { readonly to: "one"; readonly index: number | undefined };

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
  /** Whether a stream event can bear on the ending. No other event is parsed. */
  mayEnd(name: string | undefined, data: string): boolean;
  /** What a stream event adds to the ending known so far. */
  readEvent(event: Fields, soFar: Partial<Ending>): Partial<Ending>;
  /** The ending of a reply that was not streamed. */
  readReply(reply: Fields): Ending;
  /** What a 400 says about our updates, which went out at `indexes`. */
  readObjection(error: Fields, text: string, indexes: readonly number[]): Objection | undefined;
}
