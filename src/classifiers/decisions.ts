import { type Classifier, ClassifierError } from "../routing/classifier/classifier.ts";
import { fields, parseFields } from "../values.ts";
import { readAnswer, type Service, send } from "./service.ts";

const MODEL = "gpt-6-luna";

/** OpenAI's Decisions API. */
export function createDecisions(service: Service): Classifier {
  const headers = {
    "content-type": "application/json",
    "user-agent": "opencode-jev-router",
    ...(service.apiKey && { authorization: `Bearer ${service.apiKey}` }),
  };
  return {
    name: "openai",
    id: `openai ${MODEL}`,
    async ask({ name, instructions, choices, state }, signal) {
      const options = Object.entries(choices).map(([value, description]) => ({ value, description }));
      const body = {
        model: MODEL,
        input: JSON.stringify(state),
        questions: [{ type: "choice", name, instructions, choices: options }],
        // No two inputs are alike, so a cache write, which is charged, would never be read. This turns them off.
        prompt_cache_options: { mode: "explicit" },
      };
      const init = { method: "POST", headers, body: JSON.stringify(body), signal };
      const [answer] = [
        parseFields(await send(service, `${service.baseUrl}/decisions`, init))?.answers,
      ].flat();
      if (fields(answer).type === "refusal") throw new ClassifierError("blocked", { content: true });
      return readAnswer(answer);
    },
  };
}
