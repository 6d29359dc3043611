import { setTimeout as sleep } from "node:timers/promises";
import { fakeJev } from "../../test/fakes/jev.ts";
import { validationError } from "../../test/fakes/openai-rules.ts";
import { json, listen, sse } from "../../test/fakes/server.ts";

export const JEV_KEY = "soak-jev-key";
export const CLIENT_KEY = "soak-client-key";
/** Made up. It stands in every tool output, and must never reach the classifier or a file. */
export const SECRET = `sk-proj-${"Soak5ecret".repeat(4)}`;
/** Stands in all conversation text. */
export const TEXT = "quokka";

const completed = sse({
  type: "response.completed",
  response: { usage: { input_tokens: 9, output_tokens: 1 } },
});
export const replyFor = (id) =>
  sse({ type: "response.output_text.delta", delta: `${TEXT} ${id} é😀 `.repeat(40) }).repeat(8) + completed;

/** The services around the proxies. Each request names its own faults, so that a seed fixes them. */
export async function world(oracle) {
  /** Requests under way, by id. */
  const open = new Map();
  const state = { classifierDown: false };

  const jev = await fakeJev({ key: JEV_KEY });
  jev.intercept = (call, response) => {
    jev.calls.length = 0;
    oracle.classifierSaw(call);
    const attempt = open.get(
      /id:(\S+)/.exec(
        call.state.new_user_message ? call.state.user_request : call.state.tool_calls[0].output,
      )?.[1],
    );
    const fault = state.classifierDown ? "hang" : attempt?.classifier;
    if (attempt?.client === "leaves early") attempt.leave();
    if (fault === "hang" || attempt?.client === "leaves early") return true;
    if (fault === "error") json(response, 529, { detail: call.state.user_request });
    else if (fault === "nonsense") response.end(`<html>${call.state.user_request}`);
    else
      json(response, 200, {
        answers: { effort: { type: "choice", choice: attempt?.verdict ?? "high", confidence: 0.9 } },
      });
    return true;
  };

  const upstream = await listen(async (request, response) => {
    const id = request.headers["x-soak-id"];
    const body = JSON.parse(request.raw);
    const attempt = open.get(id);
    oracle.upstreamSaw(id, attempt, request, body, validationError(body));
    const reply = Buffer.from(replyFor(id));
    if (attempt?.upstream === "silent") return;
    if (attempt?.upstream === "error") return json(response, 500, { error: {} });
    response.writeHead(200, { "content-type": "text/event-stream" }).write(reply.subarray(0, 500));
    if (attempt?.upstream === "stalls") return;
    await sleep(2);
    if (attempt?.upstream === "cuts") response.destroy();
    else response.end(reply.subarray(500));
  });

  return { jev, upstream, open, state, close: () => Promise.all([jev.close(), upstream.close()]) };
}
