/** A reply's body, from its first byte. */
export type ReplyBody = Pick<ReadableStreamDefaultReader<Uint8Array>, "read" | "cancel">;

/**
 * The part of a `Response` that the router uses. On Node, making a `Response` and its stream takes as long as
 * reading a small request, so the proxy builds only these fields.
 */
export interface Reply {
  readonly status: number;
  readonly ok: boolean;
  readonly headers: Iterable<[name: string, value: string]> & Pick<Headers, "get">;
  readonly body: { getReader(): ReplyBody } | null;
}

export interface OpenedReply<R extends Reply = Response> {
  readonly response: R;
  /** Present once the router has begun to read the body, which must then be read from here. */
  readonly body?: ReplyBody | undefined;
}

/** Call it once for a reply: it locks a body that nobody has begun to read. */
export function bodyOf({ response, body }: OpenedReply<Reply>): ReplyBody | undefined {
  return body ?? response.body?.getReader();
}

/** The reply as `fetch` gives it. */
export function toResponse({ response, body }: OpenedReply): Response {
  if (!body) return response;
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
  { status, statusText = "", headers }: Pick<Reply, "status" | "headers"> & { readonly statusText?: string },
): Response {
  const response = new Response(body && toStream(body), {
    status: Math.min(status, 599),
    statusText: statusText.replace(/[^ -~]/g, "?"),
    headers: headers instanceof Headers ? headers : [...headers],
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
