import type { Classifier } from "../routing/classifier.ts";
import { fields } from "../values.ts";
import { post, readAnswer, type Service } from "./service.ts";

const MODEL_BY_HOST: Readonly<Record<string, string>> = {
  "ai-gateway.vercel.sh": "typesafe-ai/jev",
  "openrouter.ai": "~typesafe/jev-latest",
  "opencode.ai": "jev-1.16",
};

/** Jev, or any other server that speaks System One. */
export function createSystemOne(service: Service, chosenModel: string | undefined): Classifier {
  const model = chosenModel ?? MODEL_BY_HOST[new URL(service.baseUrl).hostname] ?? "jev-latest";
  // A server that checks no key may still expect the header.
  const withKey = { ...service, apiKey: service.apiKey ?? "none" };
  return {
    name: "jev",
    id: `jev ${model}`,
    async ask({ name, instructions, choices, state }, signal) {
      const questions = { [name]: { type: "choice", instructions, criteria: choices } };
      const reply = await post(withKey, "/v1/systemone", { state, questions, model }, signal);
      return readAnswer(fields(reply.answers)[name]);
    },
  };
}
