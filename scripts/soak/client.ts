import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Longer than every deadline that the proxies are given, added up. */
const HUNG_MS = 40_000;
export const agent = new Agent({ keepAlive: true, maxFreeSockets: 100 });

export async function send(url, step, onLeave) {
  const headers = {
    authorization: `Bearer ${step.user.key}`,
    "anthropic-version": "2023-06-01",
    "x-soak-id": step.id,
    "x-jev-turn-id": step.id,
    ...(step.session && { "x-session-id": step.session }),
  };
  const outgoing = request(`${url}/v1/${step.user.wire.path}`, { method: "POST", agent, headers }).on(
    "error",
    () => {},
  );
  let cause;
  const stop = (why) => {
    cause ??= why;
    outgoing.destroy();
  };
  step.leave = () => {
    onLeave();
    stop("left");
  };
  const timer = setTimeout(stop, HUNG_MS, "hung");
  const chunks = [];
  let status;
  try {
    const [reply] = await once(outgoing.end(step.body), "response");
    status = reply.statusCode;
    for await (const chunk of reply) {
      chunks.push(chunk);
      if (step.faults.client === "leaves late") stop("left");
      if (step.faults.client === "reads slowly") await sleep(300);
    }
  } catch (error) {
    cause ??= error.code;
  }
  clearTimeout(timer);
  return { status, text: Buffer.concat(chunks), error: cause };
}
