import { dirname, isAbsolute, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { parse } from "jsonc-parser";
import { gptModel, modelOf } from "../../catalogue/models.ts";
import { UserFacingError } from "../../errors.ts";
import { configFolder, configPaths, pluginFolder } from "../../hosts/opencode/config/files.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { formatName, isAuto, type ModelName, parseName } from "../../hosts/opencode/models/names.ts";
import { routabilityOf } from "../../hosts/opencode/models/routability.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import type { Model } from "../../routing/effort.ts";
import { expandHome, PACKAGE_ROOT, type Variables } from "../../settings/paths.ts";
import { array, type Fields, fields, merge } from "../../values.ts";
import { generationOf, type HostView, hostVersion, modelKey } from "../shared/ask-opencode.ts";
import { modelFor, obstacleTo } from "../shared/forecast.ts";
import { type ConfigFile, pluginEntry, readConfigFile } from "../shared/user-setup.ts";

export interface ProcessSpec {
  readonly program: string;
  /** Without any, `program` is a line for the shell. */
  readonly args?: readonly string[];
  /** What it changes in the user's environment. */
  readonly env?: Variables;
  readonly input?: string;
}

export interface InstalledOpenCode {
  readonly program: string;
  readonly version: string;
  /** The command for one agent, with `options` laid over the user's plugin options. */
  agentProcess(model: ModelName, options: Fields, prompt: string): ProcessSpec;
}

/** The agent runs in another folder, where a relative `{file:…}` would break. Expanding it would copy a key. */
function withAbsoluteFileReferences({ path, config }: ConfigFile): ConfigFile {
  const anchor = (_: string, name: string): string => `{file:${resolve(dirname(path), expandHome(name))}}`;
  const moved: Fields = JSON.parse(JSON.stringify(config), (_, each: unknown) =>
    typeof each === "string" ? each.replace(/\{file:([^}]+)\}/g, anchor) : each,
  );
  return { path, config: moved };
}

/**
 * A later entry replaces the user's own only if the two are spelled alike. OpenCode 1 turns a path in a file
 * into a URL before it compares, but not a path in a variable, and would then load the plugin twice.
 */
function normalizeSpec(spec: string, file: string): string {
  const folder = pluginFolder(spec, file);
  if (!folder || spec.startsWith("file://")) return spec;
  return pathToFileURL(isAbsolute(spec) ? spec : folder).href;
}

/** The user's OpenCode, with their configuration and login. An arm's options go in a variable, so no file is edited. */
export async function findOpenCode(given: string): Promise<InstalledOpenCode> {
  const { env } = process;
  const program = /[/\\]/.test(given) ? resolve(expandHome(given)) : given;
  const version = await hostVersion(program);
  if (!version)
    throw new UserFacingError(
      "no_host",
      `"${program} --version" gave no version. Install OpenCode, or pass --opencode.`,
    );
  const generation = generationOf(version);
  const globalFolder = configFolder(env, generation);
  const files = configPaths(env, process.cwd(), generation).map((path) =>
    withAbsoluteFileReferences(readConfigFile(path)),
  );
  const entries = files.flatMap((file) => pluginEntry(file) ?? []);
  const entry = entries.at(-1);
  const spec = entry ? normalizeSpec(entry.spec, entry.file) : pathToFileURL(PACKAGE_ROOT).href;
  const listed = entry?.options ?? {};
  const global = entries.findLast(({ file }) => dirname(file) === globalFolder);
  const own = inheritsGlobalOptions(listed) ? merge(global?.options, listed) : listed;

  // An attempt runs outside the user's project, where OpenCode would miss that project's providers.
  const local = files.filter(({ path }) => dirname(path) !== globalFolder);
  const providers = local.map(({ config: { provider, providers } }) => ({
    ...(provider ? { provider } : {}),
    ...(providers ? { providers } : {}),
  }));
  const inline = merge(...providers, fields(parse(env.OPENCODE_CONFIG_CONTENT ?? "")));
  const paths = ["OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"].flatMap((name) =>
    env[name] ? [[name, resolve(env[name])]] : [],
  );

  return {
    program,
    version,
    agentProcess(model, options, prompt) {
      const plugin = [...array(inline.plugin), [spec, { ...own, ...options }]];
      const config = { ...inline, share: "disabled", plugin };
      const choice = version.startsWith("1.")
        ? ["--model", `${model.provider}/${model.id}`, ...(model.variant ? ["--variant", model.variant] : [])]
        : ["--standalone", "--model", formatName(model)];
      return {
        program,
        // With a title given, no request is spent on making one.
        args: ["run", "--auto", "--title", "jev-router eval", ...choice],
        input: prompt,
        env: {
          // No option can turn off a comparison that a variable asks for.
          JEV_COMPARE_WITH: undefined,
          ...Object.fromEntries(paths),
          OPENCODE_CONFIG_CONTENT: JSON.stringify(config),
          OPENCODE_DISABLE_AUTOUPDATE: "1",
        },
      };
    },
  };
}

export interface ChosenModel {
  readonly name: ModelName;
  readonly known: Model | undefined;
  /** If it is not the user's own: a sentence that says so, and why. */
  readonly substitution?: string;
}

/** `why` completes "It cannot be compared, because …". */
type ModelLookup = { readonly known: Model } | { readonly why: string };

const DEFAULT_MODEL: ModelName = { provider: PROVIDER_ID, id: "gpt-6-astra" };

/** What is known of a model, if it can be routed. Only the host knows which wire one of the user's own speaks. */
function lookUp(view: HostView | undefined, name: ModelName): ModelLookup {
  const ifKnown = (known: Model | undefined): ModelLookup =>
    known ? { known } : { why: "it is not known to take effort updates" };
  if (isAuto(name)) return { why: "Auto changes the model, and is compared as the arm auto" };
  if (name.provider === PROVIDER_ID) return ifKnown(gptModel(name.id));
  if (!name.provider) return { why: "it is not written as provider/model" };

  if (!view) return ifKnown(modelOf(name.id));
  const model = view.models.get(modelKey(name));
  if (!model) return { why: "OpenCode does not offer it" };
  const routability = routabilityOf(model);
  if (!routability.routable) return routability;
  return obstacleTo(model, view) ?? { known: routability.model };
}

function substitute(cause: string): ChosenModel {
  return {
    name: DEFAULT_MODEL,
    known: gptModel(DEFAULT_MODEL.id),
    substitution: `${cause} ${formatName(DEFAULT_MODEL)} runs instead, unless you name another with --model.`,
  };
}

/** The model of `--model`, else the one that the user's next prompt would run on, else a default. */
export function chooseModel(given: string | undefined, view: HostView | undefined): ChosenModel {
  const name = given === undefined ? view && modelFor(view, view.agents[0]) : parseName(given);
  if (!name)
    return substitute(view ? "You have no default model." : "OpenCode could not be asked for your model.");
  const found = lookUp(view, name);
  if ("known" in found)
    return { name: { ...name, variant: name.provider === PROVIDER_ID ? undefined : VARIANT }, ...found };
  if (given === undefined)
    return substitute(`Your model ${modelKey(name)} cannot be compared, because ${found.why}.`);
  throw new UserFacingError(
    "invalid_flag",
    `The model "${given}" cannot be compared, because ${found.why}. Try --model ${formatName(DEFAULT_MODEL)}.`,
  );
}

/** The other agents whose own model cannot be routed, as `name (provider/model)`. No log shows their requests. */
export function unseenAgents(view: HostView): string[] {
  return view.agents
    .slice(1)
    .flatMap(({ name, model }) =>
      model && !isAuto(model) && "why" in lookUp(view, model) ? `${name} (${modelKey(model)})` : [],
    );
}
