import { once } from "node:events";
import type { ServerResponse } from "node:http";
import { bodyOf, type OpenedReply, type Reply } from "../fetch/reply.ts";

/** Writes `reply` at the client's pace. A failure after the headers cuts the connection and appends nothing. */
export async function respond(
  client: ServerResponse,
  reply: OpenedReply<Reply>,
  signal: AbortSignal,
): Promise<void> {
  const body = bodyOf(reply);
  try {
    client.writeHead(reply.response.status, [...reply.response.headers].flat());
    // A model may think for minutes before its first event, and the client should see the headers meanwhile.
    const flush = setImmediate(() => client.flushHeaders());
    for (let chunk = await body?.read(); chunk && !chunk.done; chunk = await body?.read()) {
      clearImmediate(flush);
      if (!client.write(chunk.value)) await once(client, "drain", { signal });
    }
    clearImmediate(flush);
    client.end();
  } catch {
    body?.cancel().catch(() => {});
    // What has been written is still delivered, but the missing last chunk tells the client of the cut.
    client.flushHeaders();
    client.socket?.destroySoon();
  }
}
