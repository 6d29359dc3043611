import { once } from "node:events";
import type { ServerResponse } from "node:http";

/** Writes `reply` at the client's pace. A failure after the headers cuts the connection and appends nothing. */
export async function respond(response: ServerResponse, reply: Response, signal: AbortSignal): Promise<void> {
  try {
    response.writeHead(reply.status, [...reply.headers].flat());
    // A model may think for minutes before its first event, and the client should see the headers meanwhile.
    const flush = setImmediate(() => response.flushHeaders());
    for await (const chunk of reply.body ?? []) {
      clearImmediate(flush);
      if (!response.write(chunk)) await once(response, "drain", { signal });
    }
    clearImmediate(flush);
    response.end();
  } catch {
    // What has been written is still delivered, but the missing last chunk tells the client of the cut.
    response.flushHeaders();
    response.socket?.destroySoon();
  }
}
