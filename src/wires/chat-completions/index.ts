import type { HttpWire } from "../http-wire.ts";
import { eventWords, readEvent, readReply } from "./reply.ts";
import { createRequestReader } from "./request.ts";
import { stripCheck } from "./write.ts";

/** Chat Completions with OpenRouter's extension for updates, which it converts for GPT and for Claude. */
export function createChatCompletionsWire(): HttpWire {
  return { read: createRequestReader(), rejectionStatus: 400, eventWords, readEvent, readReply, stripCheck };
}
