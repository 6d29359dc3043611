import { styleText } from "node:util";
import { listCost } from "../../catalogue/cost.ts";
import { gptModel } from "../../catalogue/models.ts";
import { dollars } from "../../format.ts";
import { storedLogins } from "../../hosts/opencode/v1/stored-logins.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { createUpstream } from "../../hosts/proxy/upstream.ts";
import { key } from "../../settings/kinds.ts";
import { readProxySettings } from "../../settings/proxy.ts";
import { readValue, SettingsError } from "../../settings/table.ts";
import {
  findTarget,
  pluginUpstream,
  providerHeaders,
  type Target,
  whyProxyMayBeMeant,
} from "../shared/target.ts";
import { confirm, findCredentials, tell } from "../shared/terminal.ts";
import { checkCaching, checkEffortApplied, checkPlacement, checkPrefixes } from "./checks.ts";
import { playScript, type Scripted, type Sent, script } from "./script.ts";

export interface CacheCheckFlags {
  readonly model: string;
  readonly live?: boolean;
  readonly yes?: boolean;
  readonly proxy?: boolean;
  readonly keyEnv?: string;
}

const WAIT_MS = 600_000;
const BYTES_PER_TOKEN = 3;
/** Assumed, since how long a model thinks cannot be known beforehand. */
const OUTPUT_TOKENS = { problem: 4000, other: 100 };

function estimateCost(requests: readonly Scripted[], model: string): string {
  const costs = requests.map(({ body, what }) => {
    const input = body.length / BYTES_PER_TOKEN;
    return listCost(model, {
      input,
      cached: 0,
      written: input,
      writtenLong: 0,
      output: OUTPUT_TOKENS[what === "problem" ? what : "other"],
    });
  });
  const total = costs.reduce<number>((sum, cost) => sum + (cost ?? Number.NaN), 0);
  return Number.isNaN(total)
    ? "unknown, as the model has no known price"
    : `${dollars(total)} at list prices if nothing is cached`;
}

async function upstreamOf({ plugin }: Target): Promise<UpstreamAccess> {
  if (plugin) return pluginUpstream(plugin.setup.providers, plugin.setup.settings(), storedLogins());
  const { upstreamBaseURL, upstreamApiKey } = readProxySettings(process.env);
  return { baseUrl: upstreamBaseURL, apiKey: upstreamApiKey };
}

async function sendLive(requests: readonly Scripted[], flags: CacheCheckFlags): Promise<Sent[]> {
  const target = await findTarget(flags.proxy);
  const doubt = whyProxyMayBeMeant(target);
  if (doubt) throw new SettingsError(doubt);
  const access = await upstreamOf(target);
  const { baseUrl, apiKey } = access;
  const ownHeaders = providerHeaders(access);
  if (baseUrl.includes("anthropic"))
    throw new SettingsError(`cache-check speaks only the Responses API, and the upstream is ${baseUrl}.`);
  const upstreamApiKey = flags.keyEnv
    ? readValue("The variable of --key-env", key, process.env[flags.keyEnv] ?? "")
    : apiKey;
  tell(`Settings from ${target.source}.`);
  tell(
    `This sends ${requests.length} requests for ${flags.model} to ${baseUrl}. Estimated cost: ${estimateCost(requests, flags.model)}.`,
  );
  await confirm("Send them?", flags.yes);

  const upstream = createUpstream({
    upstreamBaseURL: baseUrl,
    upstreamApiKey,
    headerTimeoutMs: WAIT_MS,
    idleTimeoutMs: WAIT_MS,
  });
  const deliver = (body: Buffer, conversation: string): Promise<Response> => {
    const headers = {
      ...ownHeaders,
      "content-type": "application/json",
      // The ChatGPT backend keeps its cache by these two.
      "session-id": conversation,
      "x-client-request-id": conversation,
    };
    return upstream.send({
      method: "POST",
      path: "/responses",
      headers,
      body: [body],
      signal: new AbortController().signal,
      uncompressed: true,
    });
  };
  return playScript(requests, deliver, {
    // One line that is written over, where a file would collect one for each request.
    progress: (done) => process.stderr.isTTY && process.stderr.write(`${done} of ${requests.length} done\r`),
    credentials: [upstreamApiKey, ...findCredentials(ownHeaders)],
  }).finally(upstream.close);
}

export async function cacheCheck(flags: CacheCheckFlags): Promise<void> {
  if (!gptModel(flags.model))
    throw new SettingsError("--model must be a GPT-6 model that takes effort updates.");
  const requests = script(flags.model);
  const dryRun = await playScript(requests, async () => Response.json({}));
  const offline = [checkPlacement(dryRun), checkPrefixes(dryRun)];
  // If the router's own requests are wrong, sending them would waste money and blame the upstream.
  const sent =
    flags.live && offline.every(({ passed }) => passed) ? await sendLive(requests, flags) : undefined;
  const results = sent
    ? [checkPlacement, checkPrefixes, checkCaching, checkEffortApplied].map((check) => check(sent))
    : offline;
  for (const { passed, text } of results)
    console.log(`${passed ? styleText("green", "pass") : styleText("red", "FAIL")}  ${text}`);
  if (!sent) tell("Nothing was sent, so this says nothing about your upstream. --live checks that.");
  if (results.some(({ passed }) => !passed)) process.exitCode = 1;
}
