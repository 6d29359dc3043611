import { type Classifier, ClassifierError } from "../routing/classifier.ts";
import { fields } from "../values.ts";
import { post, readAnswer, type Service } from "./service.ts";

const MODEL = "gpt-6-luna";

/** OpenAI's Decisions API. */
export function createDecisions(service: Service): Classifier {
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
      const [answer] = [(await post(service, "/decisions", body, signal)).answers].flat();
      if (fields(answer).type === "refusal") throw new ClassifierError("blocked", { content: true });
      return readAnswer(answer);
    },
  };
}
