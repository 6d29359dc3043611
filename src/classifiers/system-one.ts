import { type Classifier, ClassifierError } from "../routing/classifier/classifier.ts";
import { DAY_MS } from "../routing/lineage/store.ts";
import { fields } from "../values.ts";
import { readAnswer, type Service, send } from "./service.ts";

const MODEL_BY_HOST: Readonly<Record<string, string>> = {
  "ai-gateway.vercel.sh": "typesafe-ai/jev",
  "openrouter.ai": "~typesafe/jev-latest",
  "opencode.ai": "jev-1.16",
};

/** Jev, or any other server that speaks System One. */
export async function createSystemOne(
  service: Service,
  chosenModel: string | undefined,
): Promise<Classifier> {
  // The library loads this file whether or not Jev is used.
  const { choice, TypeSafeClient } = await import("@typesafe-ai/sdk");
  const model = chosenModel ?? MODEL_BY_HOST[new URL(service.baseUrl).hostname] ?? "jev-latest";
  // Every option is given, since the SDK would otherwise read `TYPESAFE_*` variables.
  const client = new TypeSafeClient({
    baseURL: service.baseUrl,
    // A server that checks no key may still expect the header.
    apiKey: service.apiKey ?? "none",
    defaultModel: model,
    logLevel: "off",
    // Gateways and servers of one's own are not known to take zstd.
    compression: false,
    // The router has one deadline over all its attempts.
    retry: { maxRetries: 0 },
    timeout: DAY_MS,
    // The SDK takes a program with a simulated DOM for a web page.
    dangerouslyAllowBrowser: true,
    // On OpenCode's Bun the SDK fails with "Body already used", unless a reply shows no `body`.
    fetch: async (url, init = {}) =>
      Object.defineProperty(new Response(await send(service, url, init)), "body", { value: null }),
  });

  return {
    name: "jev",
    id: `jev ${model}`,
    async ask({ name, instructions, choices, state }, signal) {
      // The SDK would take `<image:…>` for a reference to an attachment, and throw.
      const plain = JSON.parse(JSON.stringify(state).replaceAll("<image:", "<image "));
      const reply = await client
        .systemOne({ state: plain, questions: { [name]: choice(instructions, choices) } }, { signal })
        .catch((error: unknown) => {
          const { cause } = fields(error);
          throw cause instanceof ClassifierError ? cause : error;
        });
      return readAnswer(fields(fields(reply).answers)[name]);
    },
  };
}
