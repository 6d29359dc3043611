import { json, listen, tryParse } from "./server.ts";

/** High for a prompt, xhigh after a failure, and otherwise low. */
export function byEvidence(state) {
  if (state.new_user_message) return "high";
  return state.tool_calls?.some((call) => call.latest && call.failed) ? "xhigh" : "low";
}

/** A System One server. `fake.choose` gives a label or `{ choice, confidence }`, and may take its time. */
export async function fakeJev({ key = "jev-dummy-key", choose = byEvidence } = {}) {
  const fake = await listen(async (request, response) => {
    const body = tryParse(request.raw);
    const call = { ...request, body, state: body?.state, abandoned: false };
    response.on("close", () => (call.abandoned = !response.writableEnded));
    fake.calls.push(call);
    if (await fake.intercept?.(call, response)) return;

    const refuse = (status, detail) => json(response, status, { detail });
    if (!request.path.endsWith("/v1/systemone")) return refuse(404, "Not Found");
    if (key && !request.headers.authorization) return refuse(403, "Not authenticated");
    if (key && request.headers.authorization !== `Bearer ${key}`) return refuse(401, "Invalid API key");
    if (request.headers["content-encoding"]) return refuse(415, "Unsupported encoding");
    if (body?.state == null || !body.questions)
      return refuse(422, [{ loc: ["body"], msg: "Field required" }]);
    if (/(?<!\\)(?:\\\\)*\\ud[89a-f]/i.test(request.raw.toString()))
      return refuse(400, "Request contains invalid Unicode text.");
    if (request.raw.length > 4 * 32_000) return refuse(400, { error_type: "max_tokens_exceeded" });

    const answers = {};
    for (const [name, question] of Object.entries(body.questions)) {
      const labels = Object.keys(question.criteria ?? {});
      if (question.type !== "choice" || labels.length === 0)
        return refuse(422, [{ loc: [name], msg: "Invalid" }]);
      const verdict = await fake.choose(body.state, labels, name);
      const { choice, confidence = 0.9 } = typeof verdict === "string" ? { choice: verdict } : verdict;
      answers[name] = { type: "choice", choice, confidence, probabilities: { [choice]: 1 } };
    }
    json(response, 200, { model: "jev-1.14.0", usage: { input_tokens: 120, output_tokens: 12 }, answers });
  });
  return Object.assign(fake, { key, choose, intercept: undefined, calls: [] });
}
