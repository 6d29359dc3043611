import type { HttpWire } from "../http-wire.ts";
import { eventWords, readEvent, readReply } from "./reply.ts";
import { createRequestReader } from "./request.ts";
import { stripCheck } from "./write.ts";

/** Anthropic's Messages API. */
export function createMessagesWire(): HttpWire {
  return {
    read: createRequestReader(),
    // On a 400, Claude Code strips features from its request and then silently moves to an older model.
    rejectionStatus: 403,
    eventWords,
    readEvent,
    readReply,
    stripCheck,
  };
}
