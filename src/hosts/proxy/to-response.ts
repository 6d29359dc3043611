import { pipeline, type Readable } from "node:stream";
import type { Dispatcher } from "undici";
import { createResponse, type ReplyBody } from "../fetch/reply.ts";
import { BODY_HEADERS } from "../fetch/transport.ts";
import { decoderFor } from "./body.ts";
import { endToEnd } from "./headers.ts";

const BODILESS: ReadonlySet<number> = new Set([204, 205, 304]);

/** Unlike `fetch`, leaves the bytes as they came, unless asked to `decompress` them. */
export function toResponse(
  { statusCode: status, ...reply }: Dispatcher.ResponseData,
  decompress: boolean,
): Response {
  const headers = endToEnd(reply.headers);
  const hasBody = !BODILESS.has(status);
  if (!hasBody) void reply.body.dump();
  // Some gateways compress a reply even when asked not to.
  const decoder =
    hasBody && decompress ? decoderFor(headers["content-encoding"], { acceptsTruncated: true }) : undefined;
  if (decoder) for (const stale of BODY_HEADERS) delete headers[stale];
  const body: Readable = decoder ? pipeline(reply.body, decoder, () => {}) : reply.body;
  // The body may fail before it has a reader, and an error with no listener would end the process.
  body.on("error", () => {});
  const pairs = Object.entries(headers).flatMap(([name, values]) =>
    [values].flat().map((value): [string, string] => [name, value]),
  );
  return createResponse(hasBody ? readerOf(body) : undefined, { status, headers: new Headers(pairs) });
}

function readerOf(body: Readable): ReplyBody {
  const chunks = chunksOf(body);
  return {
    read: () => chunks.next() as ReturnType<ReplyBody["read"]>,
    cancel: async () => void body.destroy(),
  };
}

/** A stream's own iterator throws as soon as the stream fails, and skips the bytes that came before the failure. */
async function* chunksOf(body: Readable): AsyncGenerator<Buffer> {
  try {
    yield* body;
  } catch (error) {
    for (let unread = body.read(); unread; unread = body.read()) yield unread;
    throw error;
  }
}
