import type { HttpWire } from "../http-wire.ts";
import { eventWords, readEvent, readReply } from "./reply.ts";
import { createRequestReader } from "./request.ts";
import { stripCheck } from "./write.ts";

/** OpenAI's Responses API. */
export function createResponsesWire(): HttpWire {
  return { read: createRequestReader(), rejectionStatus: 400, eventWords, readEvent, readReply, stripCheck };
}
