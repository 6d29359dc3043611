import { isSigned, providerAt, type UpstreamHints } from "../catalogue/providers.ts";
import { createChatCompletionsWire } from "./chat-completions/index.ts";
import type { HttpWire } from "./http-wire.ts";
import { createMessagesWire } from "./messages/index.ts";
import { modelInPath, VERTEX_COUNT_PATH, VERTEX_PATH } from "./messages/vertex.ts";
import { createResponsesWire } from "./responses/index.ts";

/** The wires that travel over HTTP. To add one, add its folder and a row here. */
export const HTTP_WIRES = {
  responses: { create: createResponsesWire, paths: [/\/responses$/] },
  messages: {
    create: createMessagesWire,
    paths: [/\/messages$/, VERTEX_PATH],
    countPaths: [/\/messages\/count_tokens$/, VERTEX_COUNT_PATH],
  },
  "chat/completions": {
    create: createChatCompletionsWire,
    paths: [/\/chat\/completions$/],
    appliesAt: (url, hints) => providerAt(url, hints)?.takesChatUpdates === true,
  },
} as const satisfies Record<string, WireEntry>;

interface WireEntry {
  readonly create: () => HttpWire;
  /** How the path of a model call ends. */
  readonly paths: readonly RegExp[];
  /** How the path ends that only counts tokens, if the upstream checks the history there too. */
  readonly countPaths?: readonly RegExp[];
  /** Present if only some of the upstreams that serve these paths take updates there. */
  readonly appliesAt?: (url: URL, hints: UpstreamHints) => boolean;
}

export interface Endpoint {
  readonly wire: HttpWire;
  /** The part of the path that comes before the wire's own, such as `/v1`. */
  readonly basePath: string;
  /** The rest of the path, such as `/messages`. */
  readonly ownPath: string;
  readonly countsTokens: boolean;
  /** The model, where the path names it and the body does not. */
  readonly modelInPath: string | undefined;
}

/** Finds nothing for a request that is no model call, or that must not be edited. */
export type FindEndpoint = (url: URL, hints?: UpstreamHints) => Endpoint | undefined;

/** Each wire remembers recent requests, so a host makes one set of them and keeps it. */
export function createEndpoints(): FindEndpoint {
  const entries = Object.values<WireEntry>(HTTP_WIRES).map((entry) => ({ ...entry, wire: entry.create() }));
  return (url, hints = {}) => {
    if (isSigned(hints)) return undefined;
    const { pathname } = url;
    const given = pathname.replace(/\/$/, "");
    for (const { wire, paths, countPaths = [], appliesAt } of entries) {
      const end = [...countPaths, ...paths].find((path) => path.test(given));
      if (!end || appliesAt?.(url, hints) === false) continue;
      const at = given.search(end);
      return {
        wire,
        basePath: pathname.slice(0, at),
        ownPath: pathname.slice(at),
        countsTokens: countPaths.includes(end),
        modelInPath: modelInPath(url),
      };
    }
    return undefined;
  };
}
