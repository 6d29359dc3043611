import { CLASSIFIER_NAMES, classifierService } from "../classifiers/registry.ts";
import type { EffortBounds } from "../routing/decide/which-effort.ts";
import { EFFORTS, type Effort, rank } from "../routing/effort.ts";
import { isLoopback } from "./address.ts";
import { agents, readAgents } from "./agents.ts";
import { type AutoSettings, group, readAutoSettings } from "./auto.ts";
import { flag, integer, key, oneOf, path, pathOrOff, route, url, word } from "./kinds.ts";
import type { Variables } from "./paths.ts";
import { defaultStateDir, logIn } from "./paths.ts";
import { readTable, SettingsError, type Table, type Values } from "./table.ts";

const effort = oneOf(EFFORTS);
const TYPESAFE_URL = "https://api.typesafe.ai";

export const SETTINGS = {
  route: {
    kind: route,
    about:
      "Plugin only. Your own models that are routed whenever no effort variant is picked. Unset, they are routed only under the variant jev.",
  },
  enabled: {
    kind: flag,
    variable: "JEV_ENABLED",
    default: true,
    about: "false decides nothing and asks no classifier. Open conversations return to your own effort.",
  },
  classifier: {
    kind: oneOf(CLASSIFIER_NAMES),
    variable: "JEV_CLASSIFIER",
    about: "Who chooses the effort. Default: jev given a Jev key or URL, else rules.",
  },
  jevApiKey: {
    kind: key,
    variable: "JEV_API_KEY",
    about: "Required for jev unless its server is on loopback.",
  },
  jevBaseUrl: {
    kind: url,
    variable: "JEV_BASE_URL",
    about: `A service that offers Jev, or another with its API. Default: ${TYPESAFE_URL}.`,
  },
  jevModel: { kind: word, variable: "JEV_MODEL", about: "Default: the name that Jev has at that server." },
  openaiApiKey: { kind: key, variable: "OPENAI_API_KEY", about: "The key for the openai classifier." },
  openaiBaseUrl: {
    kind: url,
    variable: "JEV_OPENAI_BASE_URL",
    default: "https://api.openai.com/v1",
    about: "Where the openai classifier runs.",
  },
  jevTimeoutMs: {
    kind: integer(1, 600_000),
    variable: "JEV_TIMEOUT_MS",
    default: 4000,
    about: "One deadline over all attempts at a classifier call.",
  },
  jevRetries: {
    kind: integer(0, 10),
    variable: "JEV_RETRIES",
    default: 1,
    about: "Further attempts after a transient failure.",
  },
  sendToolOutput: {
    kind: oneOf(["failures", "all"]),
    variable: "JEV_SEND_TOOL_OUTPUT",
    default: "failures",
    about: "A remote classifier gets the masked output of this step's failed calls, or of all recent calls.",
  },
  fallback: {
    kind: oneOf(["rules", "fixed", "previous", "error"]),
    variable: "JEV_FALLBACK",
    about:
      "Without a verdict: let the built-in rules decide, use fallbackEffort, use the conversation's last verdict, or refuse the request. Default: rules, or fixed if fallbackEffort is set.",
  },
  fallbackEffort: {
    kind: effort,
    variable: "JEV_FALLBACK_EFFORT",
    about: "The effort under fallback fixed, and under previous before any verdict. Default: high.",
  },
  baseEffort: {
    kind: effort,
    variable: "BASE_EFFORT",
    about:
      "Your own effort where the client states none. Default: the model's default. On GPT, once set, it is also a new conversation's request-level effort.",
  },
  minEffort: {
    kind: effort,
    variable: "JEV_MIN_EFFORT",
    about: "The lowest effort to choose. Default: low, or none where that is your own effort.",
  },
  maxEffort: {
    kind: effort,
    variable: "JEV_MAX_EFFORT",
    about:
      "The highest effort to choose. Default: one above your own up to high, or your own if that is higher. A prompt that asks for more thought lifts this default by one.",
  },
  saveQuotaAt: {
    kind: integer(1, 100),
    variable: "JEV_SAVE_QUOTA_AT",
    about:
      "A percentage. While a subscription's window is used that far, the ceiling is one level below your own effort, and at least low.",
  },
  agents: {
    kind: agents,
    about: "Plugin only. minEffort and maxEffort for each agent, in place of the global ones.",
  },
  predict: {
    kind: flag,
    variable: "JEV_PREDICT",
    default: true,
    about: "Let routine steps go without waiting, where guessing has proved reliable.",
  },
  shadow: {
    kind: flag,
    variable: "JEV_SHADOW",
    default: false,
    about: "Only log what the classifier would choose, and change nothing.",
  },
  compareWith: {
    kind: effort,
    variable: "JEV_COMPARE_WITH",
    about:
      "Half of the turns, drawn at random, run wholly at this effort, for report to compare. Unset, no comparison runs.",
  },
  unroutable: {
    kind: oneOf(["pass", "reject"]),
    variable: "JEV_UNROUTABLE",
    default: "pass",
    about: "Send a request that cannot be routed as it is, or refuse it.",
  },
  auto: { kind: group, about: "How Auto chooses models." },
  upstreamBaseURL: {
    kind: url,
    variable: "UPSTREAM_BASE_URL",
    about: "Where model requests go. Default: OpenAI for the plugin, http://127.0.0.1:8317/v1 for the proxy.",
  },
  upstreamApiKey: { kind: key, variable: "UPSTREAM_API_KEY", about: "The key for that upstream." },
  decisionsLogPath: {
    kind: pathOrOff,
    variable: "JEV_DECISIONS_LOG_PATH",
    about: "Default: decisions.jsonl in the state folder. false turns the log off.",
  },
  stateDir: {
    kind: path,
    variable: "JEV_STATE_DIR",
    about: "Default: opencode-jev-router under $XDG_STATE_HOME or ~/.local/state.",
  },
} as const satisfies Table;

type Given = Values<typeof SETTINGS>;

export interface Settings extends Omit<Given, "auto"> {
  readonly auto: AutoSettings;
  readonly classifier: NonNullable<Given["classifier"]>;
  /** `rules` runs only because no key was given. */
  readonly keyless: boolean;
  readonly fallback: NonNullable<Given["fallback"]>;
  readonly fallbackEffort: Effort;
  /** The bounds of a request that has no narrower ones. */
  readonly bounds: EffortBounds;
  readonly jevBaseUrl: string;
  readonly decisionsLogPath: string | false;
  readonly stateDir: string;
}

export function readSettings(options: Readonly<Record<string, unknown>>, variables: Variables): Settings {
  const byAgent = options.agents === undefined ? undefined : readAgents(options.agents);
  const given = readTable(SETTINGS, { ...options, agents: byAgent }, variables);
  const classifier = given.classifier ?? (given.jevApiKey || given.jevBaseUrl ? "jev" : "rules");
  // The route is added later.
  const jevBaseUrl = given.jevBaseUrl?.replace(/\/v1(?:\/systemone)?$/, "") ?? TYPESAFE_URL;
  const stateDir = given.stateDir ?? defaultStateDir(variables);

  const auto = readAutoSettings(given.auto ?? {}, classifier);

  for (const name of [classifier, auto.classifier]) {
    const service = classifierService(name, { ...given, jevBaseUrl });
    if (service && !service.apiKey && !isLoopback(new URL(service.baseUrl).hostname))
      throw new SettingsError(service.missingKey);
  }
  const { minEffort: min, maxEffort: max } = given;
  if (min && max && rank(min) > rank(max)) {
    throw new SettingsError("minEffort (JEV_MIN_EFFORT) must not be above maxEffort (JEV_MAX_EFFORT).");
  }
  return {
    ...given,
    classifier,
    auto,
    keyless: classifier === "rules" && !given.classifier,
    fallback: given.fallback ?? (given.fallbackEffort ? "fixed" : "rules"),
    fallbackEffort: given.fallbackEffort ?? "high",
    bounds: { min, max },
    jevBaseUrl,
    stateDir,
    decisionsLogPath: given.decisionsLogPath ?? logIn(stateDir),
  };
}

/** The plugin's settings. Variables without our prefix may be meant for another program in the same shell. */
export function readPluginSettings(
  options: Readonly<Record<string, unknown>>,
  variables: Variables,
): Settings {
  const ours = Object.entries(variables).filter(([name]) => !/^(?:UPSTREAM_|BASE_EFFORT$)/.test(name));
  return readSettings(options, Object.fromEntries(ours));
}
