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
