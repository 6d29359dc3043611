import type { HttpWire } from "../../http/wire.ts";
import { mayEnd, readEvent, readObjection, readReply } from "./reply.ts";
import { readRequest } from "./request.ts";

/** OpenAI's Responses API. */
export function createResponsesWire(): HttpWire {
  return { read: readRequest, mayEnd, readEvent, readReply, readObjection };
}
