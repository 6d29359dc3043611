import { byEvidence } from "./jev.ts";
import { json, listen, tryParse } from "./server.ts";

/** OpenAI's Decisions API. `fake.choose` gives a label, or nothing for a refusal. */
export async function fakeDecisions({ key = "openai-dummy-key", choose = byEvidence } = {}) {
  const fake = await listen(async ({ path, headers, raw }, response) => {
    const body = tryParse(raw);
    const refuse = (status, message) => json(response, status, { error: { message } });
    if (path !== "/v1/decisions") return refuse(404, "Not found.");
    if (headers.authorization !== `Bearer ${key}`) return refuse(401, "Incorrect API key provided.");
    if (body?.model !== "gpt-6-luna") return refuse(400, "Unsupported model.");
    if (typeof body.input !== "string" && !Array.isArray(body.input)) return refuse(400, "Invalid 'input'.");
    if (!body.questions?.every(({ type, choices }) => type === "choice" && choices?.length >= 2))
      return refuse(400, "Invalid 'questions'.");

    const state = tryParse(body.input);
    fake.calls.push({ body, state, cacheWrite: body.prompt_cache_options?.mode !== "explicit" });
    const answers = [];
    for (const { name, choices } of body.questions) {
      const choice = await fake.choose(
        state,
        choices.map(({ value }) => value),
        name,
      );
      answers.push(
        choice ? { type: "choice", name, choice, confidence: 0.9 } : { type: "refusal", name: null },
      );
    }
    json(response, 200, { model: body.model, usage: {}, answers });
  });
  return Object.assign(fake, { key, choose, calls: [] });
}
