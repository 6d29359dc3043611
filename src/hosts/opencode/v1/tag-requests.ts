import type { Hooks } from "@opencode-ai/plugin";
import { isOptedIn } from "../../../routing/call.ts";
import type { Notices } from "../../../routing/notices.ts";
import type { Route } from "../../../settings/route.ts";
import { fields, string } from "../../../values.ts";
import { effortIn, noteNotRouted, resolveRequest } from "../models/resolve-request.ts";
import { pricesIn } from "../models/usage.ts";
import type { HostState } from "./host.ts";
import { describeModel } from "./models.ts";
import { type Tags, tagHeaders } from "./wrapper.ts";

interface Tagging {
  readonly instance: string;
  readonly state: HostState;
  readonly route: Route | undefined;
  /** Absent if the plugin could not start. Then only requests that ask for routing are tagged, to get the error. */
  readonly notices: Notices | undefined;
  /** False for a provider whose requests have been seen to go around the wrapper. */
  readonly reachesWrapper: ReadonlyMap<string, boolean>;
  onTagged(tags: Tags): void;
  onUntagged(session: string): void;
}

export const AROUND_BY_PLUGIN = "another plugin sends its requests around the router";

const SIDE_AGENTS: ReadonlySet<string> = new Set(["title", "compaction", "summary"]);

/** The hooks that mark a request for the `fetch` wrapper, with what the wire does not show. */
export function taggingHooks(tagging: Tagging): Pick<Hooks, "chat.params" | "chat.headers"> {
  const { instance, state, route, notices } = tagging;
  /** Only `chat.params` sees the agent's options, and only `chat.headers`, which follows it, can tag. */
  const efforts = new Map<string, string | undefined>();

  return {
    async "chat.params"({ sessionID, agent }, { options }) {
      if (!state.retired) efforts.set(`${sessionID} ${agent}`, effortIn(options));
    },
    async "chat.headers"(input, { headers }) {
      if (state.retired) return;
      const { sessionID: session, agent, message } = input;
      const configured = efforts.get(`${session} ${agent}`);
      efforts.delete(`${session} ${agent}`);
      const model = describeModel(input.model, input.provider);
      const { provider } = model;
      const name = `${provider}/${model.id}`;
      const side = SIDE_AGENTS.has(agent);
      const variant = string(fields(message.model).variant);

      const variantEffort = effortIn(fields(fields(input.model).variants)[variant ?? ""]);
      const resolved = resolveRequest(
        model,
        { provider, variant, variantEffort, configured, side },
        route,
        notices,
      );
      const optedIn = resolved !== undefined && isOptedIn(resolved.intent);
      // Where the wrapper cannot take a tag off, it would reach the upstream.
      const goesAround = whyItGoesAround(provider, tagging);
      if (goesAround && optedIn && notices && !side) noteNotRouted(notices, name, goesAround);
      if (!resolved || goesAround || !(notices || optedIn))
        return side ? undefined : tagging.onUntagged(session);

      const prices = pricesIn(input.model.cost);
      const tags = {
        ...resolved,
        instance,
        session,
        turn: message.id,
        agent,
        provider,
        model: model.id,
        prices,
        // For a reply that does not say which tier served it.
        serviceTier: string(model.options.serviceTier ?? model.options.speed),
      };
      Object.assign(headers, tagHeaders(tags));
      tagging.onTagged(tags);
    },
  };
}

function whyItGoesAround(provider: string, { state, reachesWrapper }: Tagging): string | undefined {
  if (provider === "openai" && usesWebSockets(state))
    return "OPENCODE_EXPERIMENTAL_WEBSOCKETS sends its requests around the router";
  return reachesWrapper.get(provider) === false ? AROUND_BY_PLUGIN : undefined;
}

/** The host's WebSocket transport comes with a stored login, and goes around every `fetch`. */
function usesWebSockets({ openaiLogin }: HostState): boolean {
  return (
    openaiLogin.type !== undefined &&
    /^(?:1|true|yes|on)$/i.test(process.env.OPENCODE_EXPERIMENTAL_WEBSOCKETS ?? "")
  );
}
