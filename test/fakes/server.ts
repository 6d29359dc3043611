import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";

/** A loopback server whose handler gets each request with its whole body. */
export async function listen(handle) {
  const server = createServer({ keepAliveTimeout: 120_000 }, async (request, response) => {
    const raw = await buffer(request).catch(() => undefined);
    if (!raw) return;
    try {
      await handle({ method: request.method, path: request.url, headers: request.headers, raw }, response);
    } catch (error) {
      console.error("A fake failed:", error);
      response.destroy();
    }
  });
  const fake = { server, connections: 0, url: "", close };
  const sockets = new Set();
  server.on("connection", (socket) => {
    fake.connections++;
    sockets.add(socket.on("close", () => sockets.delete(socket)));
  });
  async function close() {
    for (const socket of sockets) socket.destroy();
    await new Promise((resolve) => server.close(resolve));
  }
  await once(server.listen(0, "127.0.0.1"), "listening");
  fake.url = `http://127.0.0.1:${server.address().port}`;
  return fake;
}

export function json(response, status, body, headers = {}) {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

export const sse = (event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`;

export function tryParse(raw) {
  try {
    return JSON.parse(raw.toString());
  } catch {
    return undefined;
  }
}
