import { createParser } from "eventsource-parser";
import type { Conversation } from "../../routing/conversation.ts";
import type { AcceptedReply } from "../../routing/keep-what-worked.ts";
import type { Refusal } from "../../routing/refusal.ts";
import { type Fields, parseFields, string } from "../../values.ts";
import {
  isError,
  isRefusalStatus,
  isRefusingNotFound,
  mayBeError,
  mayBeFaultOfRequest,
  readRefusal,
  replyIdIn,
} from "../../wires/upstream-errors.ts";
import { readAhead } from "./read-ahead.ts";
import type { OpenedReply, Reply } from "./reply.ts";

/** How an upstream answered a request. */
export type ReplyOutcome =
  | { readonly kind: "accepted"; readonly reply: AcceptedReply }
  | { readonly kind: "refused"; readonly refusal: Refusal }
  /** Another error that the request may have caused, such as a 500, or a success that ended before it began. */
  | { readonly kind: "failed" }
  /** Nothing to do with the request's content, such as a 401, a 429 or a 503. */
  | { readonly kind: "other" };

/** A reply of which the start has been read. `body` still yields all of it. */
export interface InspectedReply<R extends Reply = Response> extends OpenedReply<R> {
  readonly outcome: ReplyOutcome;
}

export interface Inspection {
  /** How long to wait for the reply to begin. With 0, only its status counts. */
  readonly waitMs: number;
  /** The reply's id is needed, even if that takes reading all of a JSON reply. */
  readonly needsId?: boolean;
  /** What the reply answers, which an error may quote. */
  readonly request?: Conversation;
}

/** An error is short, so a reply that goes on past this is none. */
const MAX_ERROR_BYTES = 64 << 10;
const MAX_JSON_BYTES = 16 << 20;
/** A chunk may hold hundreds of events, of which only the first is wanted. */
const SLICE_BYTES = 1024;

/** Reads just enough of a reply to tell whether the request was accepted. */
export async function inspectReply<R extends Reply>(
  response: R,
  { waitMs, needsId, request }: Inspection,
): Promise<InspectedReply<R>> {
  const { ok, status } = response;
  if (!ok && !isRefusalStatus(status) && status !== 404)
    return { response, body: undefined, outcome: { kind: mayBeFaultOfRequest(status) ? "failed" : "other" } };

  const start = createStartReader(needsId === true);
  const limit = needsId && ok ? MAX_JSON_BYTES : MAX_ERROR_BYTES;
  const { body, stoppedBy } = await readAhead(response, waitMs, (chunk) => {
    start.feed(chunk);
    return (ok && start.hasFirstEvent()) || start.bytes() >= limit;
  });

  const refused = (text: string): ReplyOutcome => ({
    kind: "refused",
    refusal: readRefusal(text, status, request),
  });
  function outcome(): ReplyOutcome {
    if (status === 404 && !isRefusingNotFound(start.text())) return { kind: "failed" };
    if (!ok) return refused(start.text());
    if (stoppedBy === "time") return { kind: "accepted", reply: { begun: false } };
    const first = start.firstValue(stoppedBy === "end");
    if (first && isError(first)) return refused(JSON.stringify(first));
    if (!first && stoppedBy !== "enough") return { kind: "failed" };
    return { kind: "accepted", reply: { begun: true, id: first && string(replyIdIn(first)) } };
  }
  return { response, body, outcome: outcome() };
}

interface StartReader {
  feed(chunk: Uint8Array): void;
  bytes(): number;
  text(): string;
  hasFirstEvent(): boolean;
  /** The first event of a stream, or once it has `ended` the whole of a JSON reply. */
  firstValue(ended: boolean): Fields | undefined;
}

function createStartReader(parseAlways: boolean): StartReader {
  const decoder = new TextDecoder();
  let bytes = 0;
  let text = "";
  let first: Fields | undefined;
  const parser = createParser({
    onEvent({ event, data }) {
      // A keep-alive may come before an error, and so proves nothing.
      if (first || event === "ping" || /^\{\s*"type":\s*"(?:ping|keepalive)"/.test(data)) return;
      // The first event repeats the request's tools, so it is parsed only when it must be.
      if (!parseAlways && !mayBeError(event, data)) first = {};
      else first = parseFields(data) ?? {};
      if (event === "error" && !isError(first)) first = { type: "error", error: data };
    },
  });

  return {
    feed(chunk) {
      bytes += chunk.length;
      for (let at = 0; at < chunk.length && !first; at += SLICE_BYTES) {
        const slice = decoder.decode(chunk.subarray(at, at + SLICE_BYTES), { stream: true });
        text += slice;
        parser.feed(slice);
      }
    },
    bytes: () => bytes,
    text: () => text,
    hasFirstEvent: () => first !== undefined,
    firstValue(ended) {
      // The last event may lack its closing blank line.
      if (ended && !first) parser.feed("\n\n");
      return first ?? (ended ? parseFields(text) : undefined);
    },
  };
}
