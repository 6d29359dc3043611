import { setTimeout as sleep } from "node:timers/promises";
import { fakeJev } from "../../test/fakes/jev.ts";
import { json, listen } from "../../test/fakes/server.ts";
import { isStripCheck } from "../../test/fakes/strip-check.ts";
import { forwarded, GATEWAYS, PLACINGS, refuses } from "./gateways.ts";
import { hasStaleThinking, TEXT, WIRES } from "./wires.ts";

export const JEV_KEY = "soak-jev-key";
/** The start of every user's key. */
export const CLIENT_KEY = "soak-client-key";
/** Made up. It stands in every tool output, and must never reach the classifier or a file. */
export const SECRET = `sk-proj-${"Soak5ecret".repeat(4)}`;

/** Several conversations share each user's key, and so share what the router learns about that user's gateway. */
export const USERS = Array.from({ length: 40 }, (_, n) => {
  const gateway = GATEWAYS[n % GATEWAYS.length];
  const wire = n % 5 < 3 ? WIRES.GPT : WIRES.CLAUDE;
  // The router takes a gateway to treat a model alike for all users.
  const model = wire.models[gateway.kind === "strips updates" ? "stripped" : "plain"];
  return { key: `${CLIENT_KEY}-${n}`, gateway, wire, model };
});

export const replyFor = ({ id, user: { wire } }) =>
  wire.delta(`${TEXT} ${id} é😀 `.repeat(40)).repeat(8) + wire.ending;

/** The classifier and the upstream. Each request names its own faults, so that a seed fixes them. */
export async function startServices(oracle) {
  /** Steps under way, by id. */
  const open = new Map();
  /** The verdict of every step, by id. A predicted step may be over before the classifier hears of it. */
  const verdicts = new Map();
  const state = { classifierDown: false };

  const jev = await fakeJev({ key: JEV_KEY });
  jev.intercept = (call, response) => {
    jev.calls.length = 0;
    oracle.classifierSaw(call);
    const { new_user_message, user_request, tool_calls } = call.state;
    const name = /step (\d+) and (\d+)/.exec(new_user_message ? user_request : tool_calls[0].arguments);
    const id = name?.slice(1).join("-");
    oracle.check(verdicts.has(id), "the classifier was not told which step it was asked about");
    const step = open.get(id);
    const fault = state.classifierDown ? "hang" : step?.faults.classifier;
    const clientLeaves = step?.faults.client === "leaves early";
    if (clientLeaves) step.leave();
    if (fault === "hang" || clientLeaves) return true;
    if (fault === "error") json(response, 529, { detail: user_request });
    else if (fault === "nonsense") response.end(`<html>${user_request}`);
    else
      json(response, 200, {
        answers: { effort: { type: "choice", choice: verdicts.get(id), confidence: 0.9 } },
      });
    return true;
  };

  function answerStripCheck(request, body, response) {
    const user = USERS.find(({ key }) => request.headers.authorization === `Bearer ${key}`);
    oracle.stripCheckSeen(request, user);
    const message = user.wire.validationError(forwarded(user, body), request.headers);
    if (message) json(response, 400, { error: { message } });
    else response.writeHead(200, { "content-type": "text/event-stream" }).end(user.wire.ending);
  }

  const upstream = await listen(async (request, response) => {
    const id = request.headers["x-soak-id"];
    const body = JSON.parse(request.raw);
    if (isStripCheck(request)) return answerStripCheck(request, body, response);
    const step = open.get(id);
    const refused = step && refuses(step.user, body, step.faults.unlucky);
    const isStale =
      step &&
      !refused &&
      !body.thinking?.block_binding &&
      hasStaleThinking(step.user.wire, forwarded(step.user, body));
    oracle.upstreamSaw(id, step, request, body, { refused, isStale });
    if (!step) return response.destroy();
    if (refused) return PLACINGS[step.refusal.placing](response, step.refusal.wording);
    if (isStale) return PLACINGS["a 400"](response, "The block is bound to a different conversation.");

    const fault = step.faults.upstream;
    const reply = Buffer.from(replyFor(step));
    if (fault === "silent") return;
    if (fault === "error") return json(response, 500, { error: {} });
    response.writeHead(200, { "content-type": "text/event-stream" }).write(reply.subarray(0, 500));
    if (fault === "stalls") return;
    await sleep(2);
    if (fault === "cuts") response.destroy();
    else response.end(reply.subarray(500));
  });

  return { jev, upstream, open, verdicts, state, close: () => Promise.all([jev.close(), upstream.close()]) };
}
