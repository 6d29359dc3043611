import { existsSync } from "node:fs";
import { findPackageJSON } from "node:module";
import { join } from "node:path";
import { type ClassifierName, classifierUrl, loadClassifier } from "../../classifiers/registry.ts";
import { OPENAI_URL } from "../../hosts/opencode/names.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { createConnectionPool, lightFetch } from "../../hosts/proxy/connection-pool.ts";
import { createUpstream } from "../../hosts/proxy/upstream.ts";
import { UNMASKED } from "../../redaction/unmasked.ts";
import { createClassifierClient } from "../../routing/classifier-client.ts";
import { effortQuestion } from "../../routing/effort-question.ts";
import { promptOnlyEvidence } from "../../routing/evidence/gather-evidence.ts";
import { createNotices } from "../../routing/notices.ts";
import type { Settings } from "../../settings/settings.ts";
import { isTooOld, OLDEST_HOST } from "../shared/host-version.ts";
import { pluginFolder } from "../shared/opencode-config.ts";
import type { UserSetup } from "../shared/user-setup.ts";
import { type Finding, fail, note, ok } from "./finding.ts";

const UPSTREAM_WAIT_MS = 10_000;

/** Gateways whose keys can be recognised by their prefix. */
const ISSUERS = [
  { prefix: "vck_", name: "Vercel's AI Gateway", url: "https://ai-gateway.vercel.sh/typesafe" },
  { prefix: "sk-or-", name: "OpenRouter", url: "https://openrouter.ai/api" },
];

export function checkHost(version: string | undefined): Finding {
  if (!version)
    return note("No opencode is on PATH.", "Install OpenCode, or pass --proxy to check the proxy.");
  return isTooOld(version)
    ? fail(`OpenCode ${version} is too old.`, `Run "opencode upgrade" to get ${OLDEST_HOST} or later.`)
    : ok(`OpenCode ${version}`);
}

export function checkEntry({ entry }: UserSetup): Finding {
  if (!entry) return note("No OpenCode configuration lists the plugin.", 'Run the command "init".');
  const folder = pluginFolder(entry.spec, entry.file);
  if (!folder) return ok("OpenCode installs it.");
  if (!existsSync(folder)) return fail(`${folder} does not exist.`, `Correct the path in ${entry.file}.`);
  try {
    findPackageJSON("zod", join(folder, "package.json"));
    return ok(folder);
  } catch {
    return fail(`${folder} lacks its dependencies.`, 'Run "npm ci --omit=dev" there.');
  }
}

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
    await loadClassifier(name, settings, lightFetch(pool)),
    { timeoutMs: settings.jevTimeoutMs, retries: settings.jevRetries },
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

/** Lists the upstream's models, which costs nothing. A proxy without a key forwards each client's. */
export async function checkUpstream({ baseUrl, apiKey }: UpstreamAccess, proxy: boolean): Promise<Finding> {
  const forwarded = proxy && !apiKey;
  const limits = { headerTimeoutMs: UPSTREAM_WAIT_MS, idleTimeoutMs: UPSTREAM_WAIT_MS };
  const upstream = createUpstream({ upstreamBaseURL: baseUrl, upstreamApiKey: apiKey, ...limits });
  const headers: Record<string, string> = baseUrl.includes("anthropic")
    ? { "anthropic-version": "2023-06-01" }
    : {};
  try {
    const { status } = await upstream.send({
      method: "GET",
      path: "/models",
      headers,
      body: [],
      signal: new AbortController().signal,
    });
    const refused = status === 401 || status === 403;
    if (refused && !forwarded) {
      return fail(
        `The upstream ${baseUrl} ${apiKey ? "rejected its key" : "wants a key"} (${status}).`,
        "Set upstreamApiKey (UPSTREAM_API_KEY for the proxy) to a current key for it.",
      );
    }
    if (status >= 500) return fail(`The upstream ${baseUrl} is failing (${status}).`, "Check that service.");
    if (!refused && status !== 200)
      return note(
        `${baseUrl}/models answers ${status}, so the key is unchecked.`,
        "Check that the URL ends in /v1.",
      );
    const reached = forwarded
      ? `${baseUrl} is reachable; each client brings its own credential`
      : `${baseUrl} accepts the credential`;
    if (baseUrl === OPENAI_URL || baseUrl.includes("anthropic")) return ok(reached);
    return note(
      reached,
      `A gateway can strip effort updates in silence. Run the command "cache-check --live${proxy ? " --proxy" : ""}".`,
    );
  } catch (error) {
    return fail(
      `The upstream is unreachable. ${(error as Error).message}`,
      "Start it, or correct upstreamBaseURL (UPSTREAM_BASE_URL for the proxy).",
    );
  } finally {
    await upstream.close();
  }
}
