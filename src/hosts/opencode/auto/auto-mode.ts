import { LRUCache } from "lru-cache";
import {
  type Candidate,
  type Candidates,
  isSameModel,
  type LastReply,
  switchFor,
} from "../../../auto/choose-model.ts";
import type { TierChoice } from "../../../auto/classify-prompt.ts";
import { type EarlierText, type Prompt, TIERS } from "../../../auto/tiers.ts";
import { claudeModel } from "../../../catalogue/models.ts";
import type { Classification } from "../../../routing/classifier/client.ts";
import { isEffort } from "../../../routing/effort.ts";
import type { Notice } from "../../../routing/notices.ts";
import type { Settings } from "../../../settings/settings.ts";
import type { Engine } from "../../engine.ts";
import { formatName, isAuto, type ModelName, parseName, tierModel } from "../models/names.ts";
import { isRoutedModel } from "../models/resolve-request.ts";
import type { Overrides } from "../session/overrides.ts";
import type { StatusPublisher } from "../session/publish-status.ts";
import type { AutoState, SessionStates } from "../session/state.ts";
import { findListed, type ListedModel, toCandidate } from "./listed-model.ts";

/** A prompt on its way into a session, and the host's knowledge about it. */
export interface IncomingPrompt extends Omit<Prompt, "earlier"> {
  readonly session: string;
  readonly turn: string;
  /** The model that would run it if Auto did nothing. */
  readonly selected: ModelName;
  readonly agent: string;
  /** The model that the agent is configured with, if any. */
  agentModel(): Promise<ModelName | undefined>;
  /** Our provider cannot serve, but the user's own `openai` can. */
  loginOnly(): Promise<boolean>;
  context(): Promise<{ earlier: EarlierText[]; last: LastReply | undefined }>;
  models(): Promise<readonly ListedModel[]>;
  /** Makes the prompt run on this model. Rejects if the host will not. */
  switchTo(model: ModelName): Promise<void>;
}

export interface Auto {
  /** Switches the prompt to Auto's choice, if Auto is on. Never rejects. */
  route(incoming: IncomingPrompt): Promise<void>;
  /** Another model has been selected, so a prompt that is still being classified must not switch it. */
  supersede(session: string): void;
  /** The effort verdict that was asked for along with this turn's tier. It is handed out once. */
  takePrefetched(session: string, turn: string | undefined): Promise<Classification | undefined> | undefined;
  close(): void;
}

interface AutoParts {
  readonly settings: Settings;
  readonly engine: Engine;
  readonly sessions: SessionStates;
  readonly status: StatusPublisher;
  readonly overrides: Overrides;
  show(notice: Notice): void;
}

export function createAuto({ settings, engine, sessions, status, overrides, show }: AutoParts): Auto {
  const pending = new Map<string, AbortController>();
  const efforts = new LRUCache<string, Promise<Classification | undefined>>({ max: 256 });

  function isRouted(models: readonly ListedModel[], name: ModelName): boolean {
    const model = findListed(models, name);
    return model !== undefined && isRoutedModel(model, name.variant, settings.route);
  }

  /** The model of that name with the effort that the user picked with Auto, if it is routed and has that effort. */
  function pinned(
    models: readonly ListedModel[],
    name: ModelName,
    pin: string | undefined,
  ): Candidate | undefined {
    const model = findListed(models, name);
    const takesPin = pin && isRouted(models, name) && model?.variants.includes(pin);
    return model && toCandidate(model, takesPin ? pin : name.variant);
  }

  function candidatesIn(
    models: readonly ListedModel[],
    viaLogin: boolean,
    pin: string | undefined,
  ): Candidates {
    const entries = TIERS.map((tier) => [
      tier,
      pinned(models, tierModel(tier, settings.auto.models[tier], viaLogin), pin),
    ]);
    return Object.fromEntries(entries);
  }

  /** Tells whether the host made the switch. If not, Auto's state is as it was before. */
  async function trySwitch(
    { session, selected, agent, switchTo }: IncomingPrompt,
    model: ModelName,
    { pin, smallModel }: Pick<AutoState, "pin" | "smallModel">,
    before: AutoState | undefined,
  ): Promise<boolean> {
    const chosen = formatName(model);
    const shown = isAuto(selected) ? undefined : formatName(selected);
    const pickers = { ...before?.pickers, [agent]: shown ? [shown, chosen] : [chosen] };
    // Saved first, or a prompt that comes right after the switch would take it for the user's own choice.
    await sessions.change(session, { auto: { model: chosen, pin, smallModel, shown, pickers } });
    try {
      await switchTo(model);
      return true;
    } catch {
      await sessions.change(session, ({ auto }) => (auto?.model === chosen ? { auto: before } : {}));
      engine.notices.raise("auto switch", "Auto could not switch the model, so it stays as it is.");
      return false;
    }
  }

  async function choose(
    incoming: IncomingPrompt,
    before: AutoState | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const { session, turn, selected, agent } = incoming;
    const pin = isAuto(selected) ? [selected.variant].find(isEffort) : before?.pin;
    // While the session is at work, a switch would hit the running task.
    const busy = overrides.isBusy(session);
    const [context, models, { steering, bounds, parentSession }] = await Promise.all([
      incoming.context(),
      incoming.models(),
      overrides.inForce(session, agent),
    ]);
    // OpenCode 1 tells us of its login only when it first lists its models.
    const candidates = candidatesIn(models, await incoming.loginOnly(), pin);
    const skipReason = steering.off ? "off" : busy ? "queued" : parentSession && "subagent";
    const prompt = { ...incoming, earlier: context.earlier };
    const routed = Object.values(candidates).flatMap((each) =>
      each && isRouted(models, each) && !isEffort(each.variant) ? each : [],
    );
    const wholeTurn = routed.some(({ id }) => claudeModel(id));
    signal.throwIfAborted();
    const effort =
      routed.length > 0 && !skipReason && !pin && !steering.effort
        ? engine.promptClassifier.effort(prompt, bounds, wholeTurn)
        : undefined;
    if (effort) efforts.set(`${session} ${turn}`, effort);

    const tierChoice: Partial<TierChoice> = skipReason
      ? { reason: skipReason }
      : await engine.promptClassifier.tier(prompt, signal);
    signal.throwIfAborted();
    const next = tierChoice.tier ? switchFor(tierChoice.tier, candidates, context.last) : {};
    const current = before ? parseName(before.model) : (context.last ?? candidates.medium);
    // A model that stays must still follow the effort that the user has picked since, or cleared.
    const repinned =
      current &&
      pin !== before?.pin &&
      (Object.values(candidates).find((each) => isSameModel(each, current)) ?? pinned(models, current, pin));
    const model = next.model ?? (repinned || current);
    const { simple, medium } = candidates;
    const smallModel = simple && !isSameModel(medium, simple) ? `${simple.provider}/${simple.id}` : undefined;
    if (model && !(await trySwitch(incoming, model, { pin, smallModel }, before))) {
      engine.logModelChoice({
        session,
        turn,
        ...tierChoice,
        model: formatName(selected),
        reason: "switch_failed",
      });
      return status.show(session, { auto: { kind: "waiting" } });
    }

    const reason = next.reason ?? tierChoice.reason;
    if (next.reason?.endsWith("unavailable")) {
      engine.notices.raise(
        `auto ${tierChoice.tier}`,
        `Auto's model for ${tierChoice.tier} prompts is not available. Check auto.models.`,
      );
    }
    engine.logModelChoice({ session, turn, ...tierChoice, model: model && formatName(model), reason });
    const held = next.reason === "warm_cache" || next.reason === "context_window";
    const switchedAt = model?.id === selected.id ? undefined : turn;
    if (model && skipReason !== "queued")
      status.show(session, {
        auto: { kind: "on", model: model.id, tier: tierChoice.tier, held, switchedAt },
      });
  }

  const supersede = (session: string): void => pending.get(session)?.abort();

  /** The prompt runs on a model that is not Auto's. */
  async function standAside(
    { session, selected }: IncomingPrompt,
    auto: AutoState,
    pause: boolean,
  ): Promise<void> {
    const visited = formatName(selected);
    await sessions.change(session, { auto: pause ? undefined : { ...auto, visited } });
    status.show(session, { auto: { kind: pause ? "paused" : "waiting" } });
    if (pause)
      show({
        level: "info",
        message: `Auto is paused, because you chose ${visited}. Choose Auto to resume.`,
      });
  }

  return {
    async route(incoming) {
      const { session, selected, agent } = incoming;
      const { auto } = await sessions.read(session);
      const agentModel = auto && (await incoming.agentModel().catch(() => undefined));
      const chooser = whoseChoice(selected, agent, agentModel, auto);
      supersede(session);
      if (chooser !== "auto") return void (auto && (await standAside(incoming, auto, chooser === "user")));

      const superseded = new AbortController();
      pending.set(session, superseded);
      try {
        await choose(incoming, auto, superseded.signal);
      } catch {
        if (!superseded.signal.aborted)
          engine.notices.raise(
            "auto host",
            "Auto could not read the conversation, so the model stays as it is.",
          );
      } finally {
        if (pending.get(session) === superseded) pending.delete(session);
      }
    },
    supersede,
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

/**
 * Who put a prompt's model in the picker. The hosts do not say: they keep a picker for each agent, and replace
 * "Auto" in it with the model that Auto chose.
 */
export type Chooser =
  /** It is Auto, or stands in for it. */
  | "auto"
  /** It came with a change to an agent in which Auto has not run, such as a Plan with its own model. */
  | "agent"
  | "user";

function whoseChoice(
  selected: ModelName,
  agent: string,
  agentModel: ModelName | undefined,
  auto: AutoState | undefined,
): Chooser {
  if (isAuto(selected)) return "auto";
  if (!auto) return "user";
  const name = formatName(selected);
  const { model, shown, visited, pickers = { [agent]: [] } } = auto;
  // A client that names no model carries the visited agent's back with it.
  if (Object.hasOwn(pickers, agent))
    return [model, shown, visited, ...(pickers[agent] ?? [])].includes(name) ? "auto" : "user";
  return !isSameModel(agentModel, selected) && [model, shown].includes(name) ? "auto" : "agent";
}
