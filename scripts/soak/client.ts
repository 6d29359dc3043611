import { once } from "node:events";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { CLIENT_KEY, SECRET, TEXT } from "./world.ts";

/** Longer than every deadline that the proxies are given, added up. */
const HUNG_MS = 40_000;
export const agent = new Agent({ keepAlive: true, maxFreeSockets: 100 });

/** Draws one of `choices`, each with the given chance, or nothing. */
const draw = (random, chance, choices) => choices[Math.floor(random() / chance)];

/** The next request of a conversation, with the faults that it is to meet. */
export function nextAttempt(talk, id, random) {
  const repeat = talk.input.length > 1 && random() < 0.03;
  const prompt = !repeat && (talk.input.length === 1 || random() < 0.15);
  if (prompt)
    talk.input.push(...(talk.input.length > 1 ? [{ role: "assistant", content: TEXT }] : []), {
      role: "user",
      content: `${TEXT} id:${id}`,
    });
  else if (!repeat) {
    const output = `id:${id} ${TEXT}\n${"é😀 line\n".repeat(random() * 40)}key ${SECRET}`;
    talk.input.push(
      { type: "function_call", call_id: id, name: "read", arguments: "{}" },
      { type: "function_call_output", call_id: id, output },
    );
  }
  if (random() < 0.1) talk.verdict = ["low", "medium", "high"][Math.floor(3 * random())];
  return {
    body: `{"model":"gpt-6-astra","input":${JSON.stringify(talk.input)},"seed":9223372036854775807,"reasoning":{"effort":"medium"}}`,
    verdict: talk.verdict,
    classifier: draw(random, 0.004, ["hang", "error", "nonsense"]),
    upstream: draw(random, 0.003, ["silent", "stalls", "cuts", "error"]),
    client: prompt && random() < 0.03 ? "leaves early" : draw(random, 0.01, ["leaves late", "reads slowly"]),
  };
}

export async function send(url, id, attempt, onLeave) {
  const headers = { authorization: `Bearer ${CLIENT_KEY}`, "x-soak-id": id, "x-jev-turn-id": id };
  const outgoing = request(`${url}/v1/responses`, { method: "POST", agent, headers }).on("error", () => {});
  let cause;
  const stop = (why) => {
    cause ??= why;
    outgoing.destroy();
  };
  attempt.leave = () => {
    onLeave();
    stop("left");
  };
  const timer = setTimeout(stop, HUNG_MS, "hung");
  const chunks = [];
  let status;
  try {
    const [reply] = await once(outgoing.end(attempt.body), "response");
    status = reply.statusCode;
    for await (const chunk of reply) {
      chunks.push(chunk);
      if (attempt.client === "leaves late") stop("left");
      if (attempt.client === "reads slowly") await sleep(300);
    }
  } catch (error) {
    cause ??= error.code;
  }
  clearTimeout(timer);
  return { status, text: Buffer.concat(chunks), error: cause };
}
