import { type ClassifierName, classifierUrl, loadClassifier } from "../../classifiers/registry.ts";
import { createConnectionPool, fetchThrough } from "../../hosts/proxy/connection-pool.ts";
import { UNMASKED } from "../../redaction/excerpt.ts";
import { createClassifierClient } from "../../routing/classifier/client.ts";
import { effortQuestion } from "../../routing/classifier/effort-question.ts";
import { promptOnlyEvidence } from "../../routing/evidence/gather-evidence.ts";
import { createNotices } from "../../routing/notices.ts";
import type { Settings } from "../../settings/settings.ts";
import { type Finding, fail, note, ok } from "../shared/findings.ts";

/** Gateways whose keys can be recognised by their prefix. */
const ISSUERS = [
  { prefix: "vck_", name: "Vercel's AI Gateway", url: "https://ai-gateway.vercel.sh/typesafe" },
  { prefix: "sk-or-", name: "OpenRouter", url: "https://openrouter.ai/api" },
];

export async function checkClassifier(name: ClassifierName, settings: Settings): Promise<Finding> {
  const url = classifierUrl(name, settings);
  if (!url)
    return settings.keyless
      ? note("The built-in rules, as no Jev key is set.", "Set JEV_API_KEY to use Jev.")
      : ok("The built-in rules");

  const pool = createConnectionPool(url);
  let trouble = "";
  const notices = createNotices(({ message }) => {
    trouble = message.slice(0, message.indexOf(". ") + 1);
  });
  const client = createClassifierClient(
    await loadClassifier(name, settings, fetchThrough(pool)),
    // One call: a retry would hide a failure, and add its wait to the latency that is shown.
    { timeoutMs: settings.jevTimeoutMs, retries: 0, withoutAnswer: "" },
    notices,
  );
  const question = effortQuestion(promptOnlyEvidence("Rename a variable.", "", UNMASKED), [
    "low",
    "medium",
    "high",
  ]);
  const {
    answer,
    category,
    failure,
    unpaid,
    latencyMs = 0,
  } = await client.ask(question, new AbortController().signal);
  await pool.destroy();

  if (answer) return ok(`${name} at ${url} answered in ${Math.round(latencyMs)} ms`);
  if (category === "auth") return rejectedKey(name, url, settings);
  if (unpaid) return fail(trouble, `Add credit to the account that the key for ${url} belongs to.`);
  const fix =
    failure === "timeout"
      ? "Check your network, or raise jevTimeoutMs."
      : `Check that ${url} is the right URL and is up, and the model's name.`;
  return fail(trouble, fix);
}

function rejectedKey(name: ClassifierName, url: string, { jevApiKey }: Settings): Finding {
  if (name === "openai")
    return fail(
      `${url} rejected the classifier's key.`,
      "Set openaiApiKey (OPENAI_API_KEY) to a current key.",
    );
  const issuer = ISSUERS.find(({ prefix }) => jevApiKey?.startsWith(prefix));
  const endpoint = ISSUERS.find((each) => each.url === url);
  if (issuer && issuer !== endpoint) {
    return fail(
      `The Jev key is for another endpoint: it is from ${issuer.name}, and ${url} rejected it.`,
      `Set jevBaseUrl (JEV_BASE_URL) to ${issuer.url}.`,
    );
  }
  if (endpoint && !issuer) {
    return fail(
      `The Jev key is for another endpoint: it is not from ${endpoint.name}, which rejected it.`,
      "For a TypeSafe key, remove jevBaseUrl (JEV_BASE_URL).",
    );
  }
  return fail(
    `${url} rejected the Jev key.`,
    "Set jevApiKey (JEV_API_KEY) to a current key that was issued for that endpoint.",
  );
}
