import type { ModelName } from "../../../hosts/opencode/models/names.ts";
import type { ModelDescription } from "../../../hosts/opencode/models/routability.ts";
import type { Fields } from "../../../values.ts";
import type { Generation } from "../opencode-config.ts";

/** What OpenCode makes of the user's set-up in the working folder. It holds keys, so never print it whole. */
export interface HostView {
  readonly generation: Generation | undefined;
  /** The specs of the plugins that it loads, apart from this one. */
  readonly otherPlugins: readonly string[];
  /** The options of this plugin, if it loads. */
  readonly pluginOptions: Fields | undefined;
  /** The configured default model, else the one that OpenCode would pick. */
  readonly model: ModelName | undefined;
  /** The agent that takes a new prompt comes first. */
  readonly agents: readonly AgentView[];
  /** The models that can be picked, by `provider/id`. Absent if only the files were read. */
  readonly models: ReadonlyMap<string, ModelView> | undefined;
  /** What `opencode auth login` stored, by provider, each with a `type` and perhaps a `key`. */
  readonly logins: Fields;
}

export interface AgentView {
  readonly name: string;
  readonly model: ModelName | undefined;
  readonly options: Fields;
}

export interface ModelView extends ModelDescription {
  /** The options of each variant, by its name. */
  readonly variants: Fields;
  /** Those of its options that can set an effort. */
  readonly ownOptions: Fields;
  readonly baseUrl?: string | undefined;
  /** Absent under a login whose token only the host can use. */
  readonly apiKey?: string | undefined;
  /** The variable that its provider's key comes from. */
  readonly keyVariable?: string | undefined;
  readonly headers?: Fields;
  /** OpenCode 2 says so for its token-sharing ChatGPT login. */
  readonly refusesUpdates?: boolean;
}

/** Reads one path of the host's HTTP API. */
export type AskHost = (path: string) => Promise<unknown>;

const SIDE_AGENTS: ReadonlySet<string> = new Set(["title", "summary", "compaction"]);

/** Leaves out the agents that only write titles and summaries, which are never routed. */
export function promptAgents(agents: readonly AgentView[]): AgentView[] {
  return agents.filter(({ name }) => !SIDE_AGENTS.has(name));
}

export function modelKey({ provider, id }: ModelName): string {
  return `${provider}/${id}`;
}

export function byKey(models: readonly ModelView[]): Map<string, ModelView> {
  return new Map(models.map((model) => [modelKey(model), model]));
}
