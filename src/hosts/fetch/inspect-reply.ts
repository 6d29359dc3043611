import { createParser } from "eventsource-parser";
import type { ReplyStart } from "../../routing/read/reply.ts";
import { type Fields, parseFields, string } from "../../values.ts";
import {
  isError,
  isUnrelatedStatus,
  mayBeError,
  type RequestText,
  readError,
  replyIdIn,
} from "../../wires/upstream-errors.ts";
import type { OpenedReply, ReplyBody } from "./reply.ts";

/** A reply of which the start has been read. `body` still yields all of it. */
export interface InspectedReply extends OpenedReply, ReplyStart {}

export interface Inspection {
  /** How long to wait for the reply to begin. After that it counts as begun. */
  readonly waitMs: number;
  /** The reply's id is needed, even if that takes reading all of a JSON reply. */
  readonly needsId?: boolean;
  /** What the reply answers, which an error may quote. */
  readonly request?: RequestText;
}

/** An error is short, so a reply that goes on past this is none. */
const MAX_ERROR_BYTES = 64 << 10;
const MAX_JSON_BYTES = 16 << 20;
/** A chunk may hold hundreds of events, of which only the first is wanted. */
const SLICE_BYTES = 1024;

/** Reads just enough of a reply to tell whether the request was accepted. */
export async function inspectReply(
  response: Response,
  { waitMs, needsId, request }: Inspection,
): Promise<InspectedReply> {
  const { ok, status } = response;
  if (!ok && isUnrelatedStatus(status)) return { response, error: { status, cause: "unrelated" } };

  const start = createStartReader(needsId === true);
  const limit = needsId && ok ? MAX_JSON_BYTES : MAX_ERROR_BYTES;
  const { body, stoppedBy } = await readAhead(response, waitMs, (chunk) => {
    start.feed(chunk);
    return (ok && start.hasFirstEvent()) || start.bytes() >= limit;
  });

  if (!ok) return { response, body, error: readError(start.text(), status, request) };
  const first = start.firstValue(stoppedBy === "end");
  if (first && isError(first))
    return { response, body, error: readError(JSON.stringify(first), 200, request) };
  // A reply that is cut before its first event may have been billed.
  if (!first && (stoppedBy === "end" || stoppedBy === "error"))
    return { response, body, error: { status, cause: "unrelated" } };
  return { response, body, replyId: first && string(replyIdIn(first)) };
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

export interface ReadAhead {
  readonly body: ReplyBody | undefined;
  readonly stoppedBy: "enough" | "end" | "error" | "time";
}

/**
 * Shows the first chunks of a reply to `isEnough`, for at most `waitMs`. The body that comes back gives the same
 * chunks again, then the rest, and fails where the original does.
 */
async function readAhead(
  response: Response,
  waitMs: number,
  isEnough: (chunk: Uint8Array) => boolean,
): Promise<ReadAhead> {
  const reader = response.body?.getReader();
  if (!reader) return { body: undefined, stoppedBy: "end" };

  const reads: ReturnType<ReplyBody["read"]>[] = [];
  const body: ReplyBody = { read: () => reads.shift() ?? reader.read(), cancel: (why) => reader.cancel(why) };
  const timeIsUp = Promise.withResolvers<undefined>();
  const timer = setTimeout(timeIsUp.resolve, waitMs, undefined);
  try {
    for (;;) {
      const read = reader.read();
      reads.push(read);
      const result = await Promise.race([read, timeIsUp.promise]);
      if (!result) return { body, stoppedBy: "time" };
      if (result.done) return { body, stoppedBy: "end" };
      if (isEnough(result.value)) return { body, stoppedBy: "enough" };
    }
  } catch {
    return { body, stoppedBy: "error" };
  } finally {
    clearTimeout(timer);
  }
}
