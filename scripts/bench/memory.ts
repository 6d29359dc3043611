import { once } from "node:events";
import { createServer, request } from "node:http";
import { join } from "node:path";
import { sse } from "../../test/fakes/server.ts";
import { ROOT } from "../../test/hosts/programs.ts";
import { conversation, SIZES } from "./conversation.ts";
import { peakMemory, table } from "./figures.ts";

const STREAMS = 256;
const LIMIT_MB = 350;

/** A proxy's peak resident memory in MB, when all `bodies` are sent at once and no reply ends before the last begins. */
async function peakWhileStreaming(box, path, bodies) {
  const streaming = [];
  const services = createServer(async (incoming, response) => {
    await once(incoming.resume(), "end");
    if (incoming.url.endsWith("/systemone"))
      return response.end(JSON.stringify({ answers: { effort: { choice: "high" } } }));
    response.writeHead(200, { "content-type": "text/event-stream" }).write(sse({ type: "response.created" }));
    streaming.push(response);
  });
  await once(services.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${services.address().port}`;
  const env = { JEV_PORT: "0", JEV_BASE_URL: url, UPSTREAM_BASE_URL: `${url}/v1` };
  const proxy = box.start(process.execPath, [join(ROOT, "bin/cli.js")], { env });
  try {
    const [, proxyUrl] = await proxy.printed(/"url":"([^"]+)"/);
    const replies = await Promise.all(
      bodies.map(async (body) => {
        const [reply] = await once(request(proxyUrl + path, { method: "POST" }).end(body), "response");
        if (reply.statusCode !== 200) throw new Error(`The proxy answered ${reply.statusCode}`);
        return reply;
      }),
    );
    for (const response of streaming) response.end(sse({ type: "response.completed", response: {} }));
    await Promise.all(replies.map((reply) => once(reply.resume(), "end")));
    return peakMemory(proxy.child.pid);
  } finally {
    await proxy.stop();
    services.close().closeAllConnections();
  }
}

export async function memory(box) {
  if (process.platform !== "linux") return console.log("\nThe memory benchmark needs Linux.");
  // They differ from the first prompt on, so that no two are one conversation.
  const text = conversation(SIZES["2 MB"], 0).text();
  const bodies = Array.from({ length: STREAMS }, (_, n) =>
    Buffer.from(text.replace("module 0", `module ${n}`)),
  );
  const peaks = [
    await peakWhileStreaming(box, "/v1/responses", bodies),
    await peakWhileStreaming(box, "/v1/files", bodies),
  ];
  table(`Peak resident memory with ${STREAMS} streaming replies to requests of 2 MB, all sent at once`, [
    ["Routed", "Relayed", "Limit"],
    [...peaks, LIMIT_MB].map((megabytes) => `${Math.round(megabytes)} MB`),
  ]);
  if (peaks.some((peak) => peak >= LIMIT_MB)) process.exitCode = 1;
}
