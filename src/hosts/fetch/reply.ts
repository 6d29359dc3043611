import type { Ending, HttpWire } from "../../wires/http-wire.ts";
import { createReplyReader } from "../../wires/reply-reader.ts";

/** A reply's body, from its first byte. */
export type ReplyBody = Pick<ReadableStreamDefaultReader<Uint8Array>, "read" | "cancel">;

export interface OpenedReply {
  readonly response: Response;
  /** Present once the router has begun to read the body, which must then be read from here. */
  readonly body?: ReplyBody | undefined;
}

/** Call it once for a reply: it locks a body that nobody has begun to read. */
export function bodyOf({ response, body }: OpenedReply): ReplyBody | undefined {
  return body ?? response.body?.getReader();
}

/** The same reply, with its body read from elsewhere. */
export function withBody(response: Response, body: ReplyBody): Response {
  return withOriginOf(response, createResponse(body, response));
}

/** Neither the constructor nor `clone` carries these over. */
function withOriginOf(original: Response, copy: Response): Response {
  const { url, redirected, type } = original;
  return Object.defineProperties(copy, {
    url: { value: url },
    redirected: { value: redirected },
    type: { value: type },
    clone: { value: () => withOriginOf(original, Response.prototype.clone.call(copy)) },
  });
}

/** As `new Response`, which throws on some status lines that a server can send, such as 999. */
export function createResponse(
  body: ReplyBody | undefined,
  {
    status,
    statusText = "",
    headers,
  }: Pick<Response, "status" | "headers"> & { readonly statusText?: string },
): Response {
  const response = new Response(body && toStream(body), {
    status: Math.min(status, 599),
    statusText: statusText.replace(/[^ -~]/g, "?"),
    headers: [...headers],
  });
  return Object.defineProperties(response, { status: { value: status }, statusText: { value: statusText } });
}

/** Chunk for chunk, and at the reader's pace. */
function toStream(body: ReplyBody): ReadableStream<Uint8Array> {
  return new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await body.read();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => body.cancel(reason),
    },
    { highWaterMark: 0 },
  );
}

/** The same reply, read for its ending as it passes. `report` is called once, however it ends. */
export function watchReply(
  reply: OpenedReply,
  wire: HttpWire,
  signal: AbortSignal,
  report: (ending: Ending) => void,
): Response {
  const { response } = reply;
  const source = bodyOf(reply);
  if (!source) {
    report({ outcome: response.ok ? "completed" : "failed" });
    return response;
  }

  const reader = createReplyReader(wire);
  let reported = false;
  // `fallback` counts only if the reply has stated no outcome: a client that leaves after the terminal event
  // has had a success, and a stream that ends without one has failed.
  const finish = (fallback: string): void => {
    if (reported) return;
    reported = true;
    signal.removeEventListener("abort", cancelled);
    report(response.ok ? { outcome: fallback, ...reader.end() } : { outcome: "failed" });
  };
  const cancelled = (): void => finish("cancelled");
  if (signal.aborted) cancelled();
  else if (!response.ok) finish("failed");
  else signal.addEventListener("abort", cancelled);

  const body: ReplyBody = {
    async read() {
      try {
        const result = await source.read();
        if (result.done) finish("failed");
        else reader.feed(result.value);
        return result;
      } catch (error) {
        finish("failed");
        throw error;
      }
    },
    cancel(reason) {
      cancelled();
      return source.cancel(reason);
    },
  };
  return withBody(response, body);
}
