import { UserFacingError } from "../../errors.ts";
import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import type { Settings } from "../../settings/settings.ts";
import { type Fields, fields } from "../../values.ts";
import { mergeFiles } from "./host/from-files.ts";
import type { HostView } from "./host/view.ts";
import type { ConfigFile } from "./opencode-config.ts";
import { pluginUpstream } from "./target.ts";

/** All that decides whether a prompt is routed. */
export interface UserSituation {
  readonly view: HostView;
  /** The configuration files, merged. */
  readonly config: Fields;
  /** The plugin's settings, as they are or as they are about to be. Absent without the plugin. */
  readonly settings: Settings | undefined;
  readonly routerUpstream: RouterUpstream;
}

/** Where `jev-router` models go. */
export type RouterUpstream =
  | { readonly kind: "known"; readonly access: UpstreamAccess }
  /** They use a login of OpenCode 2's, which only the host can. */
  | { readonly kind: "login" }
  /** The files do not tell, and the host was not asked. */
  | { readonly kind: "unknown" }
  | { readonly kind: "unusable"; readonly error: UserFacingError };

export async function situationOf(
  view: HostView,
  files: readonly ConfigFile[],
  settings: Settings | undefined,
): Promise<UserSituation> {
  const config = mergeFiles(files);
  const routerUpstream = settings
    ? await findRouterUpstream(view, config, settings)
    : { kind: "unknown" as const };
  return { view, config, settings, routerUpstream };
}

async function findRouterUpstream(
  view: HostView,
  config: Fields,
  settings: Settings,
): Promise<RouterUpstream> {
  try {
    return { kind: "known", access: await pluginUpstream(fields(config.provider), settings, view.logins) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    const lacksKey = error.code === "no_key" || error.code === "login_only";
    if (!lacksKey || view.generation === 1) return { kind: "unusable", error };
    if (!view.models) return { kind: "unknown" };
    const hasOpenAI = [...view.models.values()].some(({ provider }) => provider === "openai");
    return hasOpenAI ? { kind: "login" } : { kind: "unusable", error };
  }
}
