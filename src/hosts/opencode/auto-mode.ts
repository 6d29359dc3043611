import { LRUCache } from "lru-cache";
import { type Candidate, type Candidates, type LastReply, switchFor } from "../../auto/choose-model.ts";
import type { TierChoice } from "../../auto/classify-prompt.ts";
import { type EarlierText, type Prompt, TIERS } from "../../auto/tiers.ts";
import { claudeModel, modelOf } from "../../catalogue/models.ts";
import type { Classification } from "../../routing/classifier-client.ts";
import { isEffort } from "../../routing/effort.ts";
import { matchesRoute } from "../../settings/route.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Engine } from "../engine.ts";
import { formatName, isAuto, isRouted, type ModelName, parseName, tierModel } from "./model-names.ts";
import type { StatusPublisher } from "./publish-status.ts";
import type { SessionStates } from "./session-state.ts";

/** A prompt on its way into a session, and the host's knowledge about it. */
export interface IncomingPrompt extends Omit<Prompt, "earlier"> {
  readonly session: string;
  readonly turn: string;
  /** The model that would run it if Auto did nothing. */
  readonly selected: ModelName;
  /** The session is at work, and a switch would hit the running task. */
  readonly busy: boolean;
  /** Our provider cannot serve, but the user's own `openai` can. */
  loginOnly(): Promise<boolean>;
  context(): Promise<{ earlier: EarlierText[]; last: LastReply | undefined; subagent: boolean }>;
  /** The host's limits and prices for a model, if it has that model and variant. */
  find(name: ModelName): Promise<Pick<Candidate, "window" | "prices"> | undefined>;
}

export interface Auto {
  /** The model to run the prompt on, or nothing to leave it be. Never rejects. */
  route(incoming: IncomingPrompt): Promise<ModelName | undefined>;
  /** The user has picked another model. */
  pause(session: string): Promise<void>;
  /** The effort verdict that was asked for along with this turn's tier. It is handed out once. */
  takePrefetched(session: string, turn: string | undefined): Promise<Classification | undefined> | undefined;
  close(): void;
}

export function createAuto(
  settings: Settings,
  engine: Engine,
  sessions: SessionStates,
  status: StatusPublisher,
): Auto {
  const pending = new Map<string, AbortController>();
  const efforts = new LRUCache<string, Promise<Classification | undefined>>({ max: 256 });

  const routes = (name: ModelName): boolean =>
    isRouted(name) ||
    (!name.variant && matchesRoute(settings.route, name.provider, name.id) && modelOf(name.id) !== undefined);

  async function candidatesFor(
    { find, loginOnly }: IncomingPrompt,
    pin: string | undefined,
  ): Promise<Candidates> {
    const viaLogin = await loginOnly();
    const found = TIERS.map(async (tier) => {
      const name = tierModel(tier, settings.auto.models[tier], viaLogin);
      const known = await find(name);
      // A subscription zeroes the host's prices, but its allowance is spent in much the same proportions.
      const prices = known?.prices?.input ? known.prices : modelOf(name.id)?.prices;
      const pinned = pin && routes(name) && (await find({ ...name, variant: pin }));
      return [tier, known && { ...name, ...(pinned && { variant: pin }), window: known.window, prices }];
    });
    return Object.fromEntries(await Promise.all(found));
  }

  async function choose(
    incoming: IncomingPrompt,
    last: string | undefined,
    pin: string | undefined,
    signal: AbortSignal,
  ): Promise<ModelName | undefined> {
    const { session, turn } = incoming;
    const [context, candidates] = await Promise.all([incoming.context(), candidatesFor(incoming, pin)]);
    const skipReason = incoming.busy ? "queued" : context.subagent ? "subagent" : undefined;
    const prompt = { ...incoming, earlier: context.earlier };
    const routed = Object.values(candidates).flatMap((each) => (each && routes(each) ? each : []));
    const wholeTurn = routed.some(({ id }) => claudeModel(id));
    signal.throwIfAborted();
    const effort =
      routed.length > 0 && !skipReason && !pin
        ? engine.promptClassifier.effort(prompt, engine.bounds, wholeTurn)
        : undefined;
    if (effort) efforts.set(`${session} ${turn}`, effort);

    const tierChoice: Partial<TierChoice> = skipReason
      ? { reason: skipReason }
      : await engine.promptClassifier.tier(prompt, signal);
    signal.throwIfAborted();
    const next = tierChoice.tier ? switchFor(tierChoice.tier, candidates, context.last) : {};
    const current = last ? parseName(last) : (context.last ?? candidates.medium);
    const model = next.model ?? current;
    const shown = isAuto(incoming.selected) ? undefined : formatName(incoming.selected);
    if (model) await sessions.change(session, { auto: { model: formatName(model), pin, shown } });

    const reason = next.reason ?? tierChoice.reason;
    if (next.reason?.endsWith("unavailable")) {
      engine.notices.raise(
        `auto ${tierChoice.tier}`,
        `Auto's model for ${tierChoice.tier} prompts is not available. Check auto.models.`,
      );
    }
    engine.logModelChoice({ session, turn, ...tierChoice, model: model && formatName(model), reason });
    const held = next.reason === "warm_cache" || next.reason === "context_window";
    if (tierChoice.tier) status.tier(session, held ? `${tierChoice.tier}, held` : tierChoice.tier);
    return model;
  }

  async function pause(session: string): Promise<void> {
    pending.get(session)?.abort();
    if (!(await sessions.read(session)).auto) return;
    await sessions.change(session, { auto: undefined });
    status.tier(session, null);
  }

  return {
    async route(incoming) {
      const { session, selected } = incoming;
      const { auto } = await sessions.read(session);
      if (!isAuto(selected) && ![auto?.model, auto?.shown].includes(formatName(selected)))
        return void (await pause(session));

      const superseded = new AbortController();
      pending.get(session)?.abort();
      pending.set(session, superseded);
      const pin = isAuto(selected) ? [selected.variant].find(isEffort) : auto?.pin;
      try {
        return await choose(incoming, auto?.model, pin, superseded.signal);
      } catch {
        if (!superseded.signal.aborted)
          engine.notices.raise(
            "auto host",
            "Auto could not read the conversation, so the model stays as it is.",
          );
        return undefined;
      } finally {
        if (pending.get(session) === superseded) pending.delete(session);
      }
    },
    pause,
    takePrefetched(session, turn) {
      const effort = efforts.get(`${session} ${turn}`);
      efforts.delete(`${session} ${turn}`);
      return effort;
    },
    close() {
      for (const controller of pending.values()) controller.abort();
    },
  };
}
