import type { HttpWire } from "../http-wire.ts";
import { mayEnd, readEvent, readObjection, readReply } from "./reply.ts";
import { createRequestReader } from "./request.ts";

/** OpenAI's Responses API. */
export function createResponsesWire(): HttpWire {
  return { read: createRequestReader(), refusalStatus: 400, mayEnd, readEvent, readReply, readObjection };
}
