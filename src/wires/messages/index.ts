import type { HttpWire } from "../http-wire.ts";
import { mayEnd, readEvent, readObjection, readReply } from "./reply.ts";
import { createRequestReader } from "./request.ts";

/** Anthropic's Messages API. `clientBase` says for how long the client chooses the request-level effort. */
export function createMessagesWire(clientBase: "always" | "first" = "always"): HttpWire {
  return {
    read: createRequestReader(clientBase),
    // On a 400, Claude Code strips features from its request and then silently moves to an older model.
    refusalStatus: 403,
    mayEnd,
    readEvent,
    readReply,
    readObjection,
  };
}
