import { once } from "node:events";
import type { ServerResponse } from "node:http";

/** Writes `reply` at the client's pace. A failure after the headers cuts the connection and appends nothing. */
export async function respond(client: ServerResponse, reply: Response, signal: AbortSignal): Promise<void> {
  const body = reply.body?.getReader();
  let uncorking: NodeJS.Immediate | undefined;

  /** What has arrived together leaves in one system call, at the end of this turn of the event loop. */
  function gatherWrites(): void {
    // The socket is corked, because under `client.cork()` Node writes the end of the reply before its chunks.
    const { socket } = client;
    if (uncorking || !socket) return;
    socket.cork();
    uncorking = setImmediate(() => {
      uncorking = undefined;
      socket.uncork();
    });
  }

  try {
    gatherWrites();
    // The length goes last, because Node garbles or refuses a non-ASCII `content-disposition` that follows it.
    const headers = [...reply.headers].sort(
      ([a], [b]) => Number(a === "content-length") - Number(b === "content-length"),
    );
    client.writeHead(reply.status, headers.flat());
    // A model may think for minutes before its first event, and the client should see the headers meanwhile.
    // `flushHeaders` would write them as UTF-8, which changes every byte beyond ASCII.
    client.write("", "latin1");
    for (let chunk = await body?.read(); chunk && !chunk.done; chunk = await body?.read()) {
      gatherWrites();
      if (!client.write(chunk.value)) await once(client, "drain", { signal });
    }
    client.end();
  } catch {
    body?.cancel().catch(() => {});
    // What has been written is still delivered, but the missing last chunk tells the client of the cut.
    client.socket?.destroySoon();
  } finally {
    // Ending has uncorked the socket, which may now serve another request.
    clearImmediate(uncorking);
  }
}
