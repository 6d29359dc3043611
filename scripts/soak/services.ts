import { setTimeout as sleep } from "node:timers/promises";
import { fakeJev } from "../../test/fakes/jev.ts";
import { validationError } from "../../test/fakes/openai-rules.ts";
import { json, listen, sse } from "../../test/fakes/server.ts";
import { isStripCheck } from "../../test/fakes/strip-check.ts";
import { forwarded, GATEWAYS, PLACINGS, refuses } from "./gateways.ts";

export const JEV_KEY = "soak-jev-key";
/** The start of every user's key. */
export const CLIENT_KEY = "soak-client-key";
/** Made up. It stands in every tool output, and must never reach the classifier or a file. */
export const SECRET = `sk-proj-${"Soak5ecret".repeat(4)}`;
/** Stands in all conversation text. */
export const TEXT = "quokka";

/** Several conversations share each user's key, and so share what the router learns about that user's gateway. */
export const USERS = Array.from({ length: 40 }, (_, n) => ({
  name: `user ${n}`,
  key: `${CLIENT_KEY}-${n}`,
  gateway: GATEWAYS[n % GATEWAYS.length],
}));

const completed = sse({
  type: "response.completed",
  response: { usage: { input_tokens: 9, output_tokens: 1 } },
});
export const replyFor = (id) =>
  sse({ type: "response.output_text.delta", delta: `${TEXT} ${id} é😀 `.repeat(40) }).repeat(8) + completed;

/** The classifier and the upstream. Each request names its own faults, so that a seed fixes them. */
export async function startServices(oracle) {
  /** Steps under way, by id. */
  const open = new Map();
  const state = { classifierDown: false };

  const jev = await fakeJev({ key: JEV_KEY });
  jev.intercept = (call, response) => {
    jev.calls.length = 0;
    oracle.classifierSaw(call);
    const { new_user_message, user_request, tool_calls } = call.state;
    const step = open.get(/id:(\S+)/.exec(new_user_message ? user_request : tool_calls[0].output)?.[1]);
    const fault = state.classifierDown ? "hang" : step?.faults.classifier;
    const clientLeaves = step?.faults.client === "leaves early";
    if (clientLeaves) step.leave();
    if (fault === "hang" || clientLeaves) return true;
    if (fault === "error") json(response, 529, { detail: user_request });
    else if (fault === "nonsense") response.end(`<html>${user_request}`);
    else
      json(response, 200, {
        answers: { effort: { type: "choice", choice: step?.verdict ?? "high", confidence: 0.9 } },
      });
    return true;
  };

  function answerStripCheck(request, body, response) {
    const user = USERS.find(({ key }) => request.headers.authorization === `Bearer ${key}`);
    oracle.stripCheckSeen(request, user);
    const error = validationError(forwarded(user.gateway, body));
    if (error) json(response, 400, { error });
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(completed);
  }

  const upstream = await listen(async (request, response) => {
    const id = request.headers["x-soak-id"];
    const body = JSON.parse(request.raw);
    if (isStripCheck(request)) return answerStripCheck(request, body, response);
    const step = open.get(id);
    const refused = step && refuses(step.user.gateway, body, step.faults.unlucky);
    oracle.upstreamSaw(id, step, request, body, refused);
    if (!step) return response.destroy();
    if (refused) return PLACINGS[step.refusal.placing](response, step.refusal.wording);

    const fault = step.faults.upstream;
    const reply = Buffer.from(replyFor(id));
    if (fault === "silent") return;
    if (fault === "error") return json(response, 500, { error: {} });
    response.writeHead(200, { "content-type": "text/event-stream" }).write(reply.subarray(0, 500));
    if (fault === "stalls") return;
    await sleep(2);
    if (fault === "cuts") response.destroy();
    else response.end(reply.subarray(500));
  });

  return { jev, upstream, open, state, close: () => Promise.all([jev.close(), upstream.close()]) };
}
