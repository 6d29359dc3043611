import { APIConnectionError, choice, TypeSafeClient } from "@typesafe-ai/sdk";
import { type Classifier, ClassifierError } from "../routing/classifier.ts";
import { fields } from "../values.ts";
import { post, readAnswer, type Service, unreachable } from "./service.ts";

const MODEL_BY_HOST: Readonly<Record<string, string>> = {
  "ai-gateway.vercel.sh": "typesafe-ai/jev",
  "openrouter.ai": "~typesafe/jev-latest",
  "opencode.ai": "jev-1.16",
};

const NO_HEADERS = new Headers();
/** The classifier client's deadline is the only one. */
const NO_TIMEOUT_MS = 2 ** 31 - 1;

/** Jev, or any other server that speaks System One. */
export function createSystemOne(service: Service, chosenModel: string | undefined): Classifier {
  const model = chosenModel ?? MODEL_BY_HOST[new URL(service.baseUrl).hostname] ?? "jev-latest";
  // Every option is given, since the SDK fills gaps from its own environment variables.
  const client = new TypeSafeClient({
    apiKey: service.apiKey ?? "none",
    baseURL: service.baseUrl,
    defaultModel: model,
    logLevel: "off",
    retry: { maxRetries: 0 },
    timeout: NO_TIMEOUT_MS,
    compression: false,
    async fetch(url, init) {
      const text = await post(service, String(url), init ?? {});
      // The SDK clones a reply to buffer it, which throws on OpenCode's Bun. This one is buffered already.
      const buffered = {
        ok: true,
        status: 200,
        headers: NO_HEADERS,
        body: null,
        text: async () => text,
        clone: () => buffered,
      };
      return buffered as unknown as Response;
    },
  });

  return {
    name: "jev",
    id: `jev ${model}`,
    async ask({ name, instructions, choices, state }, signal) {
      try {
        const reply = await client.systemOne(
          { state: state as never, questions: { [name]: choice(instructions, choices) } },
          { signal },
        );
        return readAnswer(fields(fields(reply).answers)[name]);
      } catch (error) {
        if (!(error instanceof APIConnectionError)) throw error;
        // The SDK wraps whatever its `fetch` throws.
        throw error.cause instanceof ClassifierError ? error.cause : unreachable();
      }
    },
  };
}
