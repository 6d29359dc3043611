import { listen } from "../fakes/server.ts";
import { start } from "./process.ts";
import { tool } from "./tools.ts";

/** A real redis-server on loopback, which keeps its data in `folder` across a stop and a start. */
export async function redisServer(folder) {
  const probe = await listen(() => {});
  const { port } = new URL(probe.url);
  await probe.close();
  const password = "redis-dummy-password";
  const args = [
    "--port",
    port,
    "--bind",
    "127.0.0.1",
    "--dir",
    folder,
    "--appendonly",
    "yes",
    "--save",
    "",
    "--requirepass",
    password,
  ];
  let running;
  const server = {
    url: `redis://:${password}@127.0.0.1:${port}`,
    async start() {
      running = start(tool("redis-server"), args, { env: {} });
      await running.printed(/Ready to accept connections/);
    },
    signal: (name) => running.child.kill(name),
    close: () => running.stop(),
  };
  await server.start();
  return server;
}
