import type { HttpWire } from "./http-wire.ts";
import { createMessagesWire } from "./messages/index.ts";
import { createResponsesWire } from "./responses/index.ts";

/** The wires that travel over HTTP. To add one, add its folder and a row here. */
export const HTTP_WIRES = {
  responses: { create: createResponsesWire, path: "/responses" },
  messages: { create: createMessagesWire, path: "/messages", countPath: "/messages/count_tokens" },
} as const satisfies Record<string, WireEntry>;

interface WireEntry {
  readonly create: () => HttpWire;
  /** How the path of a model call ends. */
  readonly path: string;
  /** How the path ends that only counts tokens, if the upstream checks the history there too. */
  readonly countPath?: string;
}

export interface Endpoint {
  readonly wire: HttpWire;
  /** The part of the path that comes before the wire's own, such as `/v1`. */
  readonly basePath: string;
  readonly countsTokens: boolean;
}

export type FindEndpoint = (pathname: string) => Endpoint | undefined;

/** Each wire remembers recent requests, so a host makes one set of them and keeps it. */
export function createEndpoints(): FindEndpoint {
  const entries = Object.values<WireEntry>(HTTP_WIRES).map((entry) => ({ ...entry, wire: entry.create() }));
  return (pathname) => {
    const given = pathname.replace(/\/$/, "");
    for (const { wire, path, countPath } of entries) {
      const end = [path, countPath].find((each) => each && given.endsWith(each));
      if (end) return { wire, basePath: given.slice(0, -end.length), countsTokens: end === countPath };
    }
    return undefined;
  };
}
