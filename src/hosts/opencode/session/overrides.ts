import { LRUCache } from "lru-cache";
import { claudeModel, modelOf } from "../../../catalogue/models.ts";
import type { StepCause } from "../../../log/explain.ts";
import type { DecisionRecord } from "../../../log/record.ts";
import {
  type Intent,
  isOptedIn,
  isSide,
  type SessionHistory,
  withoutRouting,
} from "../../../routing/call.ts";
import type { EffortBounds } from "../../../routing/decide/which-effort.ts";
import { clamp, EFFORTS, isEffort } from "../../../routing/effort.ts";
import type { Notice, Notices } from "../../../routing/notices.ts";
import { boundsOfAgent } from "../../../settings/agents.ts";
import type { Settings } from "../../../settings/settings.ts";
import type { HostRequest } from "../models/resolve-request.ts";
import { PROVIDER_ID } from "../names.ts";
import {
  acknowledge,
  applyCommand,
  isSteered,
  type Outlook,
  parseCommand,
  type Steering,
  USAGE,
} from "../steering/command.ts";
import { resolveBounds, withAutosFloor } from "../steering/resolve-bounds.ts";
import type { Ancestry } from "./ancestry.ts";
import type { StatusPublisher } from "./publish-status.ts";
import type { SessionState, SessionStates } from "./state.ts";

/** A request with the user's overrides applied to its intent. */
export interface SteeredRequest extends HostRequest {
  readonly bounds: EffortBounds;
  readonly steered: boolean;
  readonly sessionHistory: SessionHistory;
  readonly commandBounds: EffortBounds;
  readonly readsTags: boolean;
}

/** What holds for one agent in one session. */
export interface OverridesInForce {
  /** With `off` set where `enabled` is false, and without `effort` for a subagent. */
  readonly steering: Steering;
  readonly steered: boolean;
  readonly bounds: EffortBounds;
  readonly parentSession: string | undefined;
  /** It is stored beside the steering, and so comes with the same read. */
  readonly sessionHistory: SessionState;
}

/** The user's ways to overrule the router: `/jev`, and the options `agents` and `enabled`. */
export interface Overrides {
  /** Carries out the text after `/jev`, and returns the reply. Without a session it is for the next new one. */
  command(session: string | undefined, text: string): Promise<Notice>;
  /** What has been set on the home screen, and waits for a new session. */
  waiting(): Steering;
  inForce(session: string, agent: string | undefined): Promise<OverridesInForce>;
  apply(request: HostRequest): Promise<SteeredRequest>;
  /** Notes that the session's latest step is going out, and tells which override, if any, set its effort. */
  sending(session: string, record: DecisionRecord, isTagged: boolean): StepCause | undefined;
  /** A step has gone out untouched, so an effort that was asked for must not be shown as if it ran. */
  cancelTurnEffort(session: string): Promise<void>;
  /** Follows the host's word on whether a session is at work. */
  setBusy(session: string, busy: boolean): void;
  isBusy(session: string): boolean;
  /** A prompt has arrived. If the host was stopped in mid-turn, nothing else has told of that turn's end. */
  prompted(session: string): Promise<void>;
}

interface OverridesParts {
  readonly settings: Settings;
  readonly sessions: SessionStates;
  readonly status: StatusPublisher;
  ancestry(session: string): Promise<Ancestry>;
  /** What waited on the home screen has gone to a session. */
  onTaken(): void;
  readonly notices: Notices;
  show(notice: Notice): void;
}

interface LatestStep extends Outlook, OverridesInForce {
  readonly agent: string | undefined;
  /** The effort of the variant that the user has picked. */
  readonly picked: string | undefined;
}

export function createOverrides({
  settings,
  sessions,
  status,
  ancestry,
  onTaken,
  notices,
  show,
}: OverridesParts): Overrides {
  const latest = new LRUCache<string, LatestStep>({ max: 1000 });
  const busy = new Set<string>();
  let home: { readonly steering: Steering; readonly since: number } | undefined;

  /** Steering lives in the store, and the metadata only shows it, so no other writer of metadata can lose it. */
  async function change(session: string, edit: (steering: Steering) => Steering): Promise<Steering> {
    let after: Steering = {};
    await sessions.change(session, ({ steering: before = {} }) => {
      after = edit(before);
      if (after !== before) status.show(session, { steering: after });
      return { steering: isSteered(after) ? after : undefined };
    });
    return after;
  }

  async function endTurn(session: string): Promise<void> {
    await change(session, (steering) =>
      steering.begun ? { ...steering, effort: undefined, begun: undefined } : steering,
    );
  }

  async function inForce(session: string, agent: string | undefined): Promise<OverridesInForce> {
    const { root, parent, created } = await ancestry(session);
    if (home && !parent && created >= home.since) {
      const { steering } = home;
      home = undefined;
      void change(session, () => steering);
      onTaken();
    }
    const sessionHistory = await sessions.read(session);
    const { steering: stored = {} } = parent ? await sessions.read(root) : sessionHistory;
    const own = parent ? { ...stored, effort: undefined } : stored;
    const steering = settings.enabled ? own : { off: true };
    const bounds = resolveBounds(
      settings.bounds,
      boundsOfAgent(settings.agents, agent),
      steering,
      parent !== undefined,
    );
    return { steering, steered: isSteered(stored), bounds, parentSession: parent, sessionHistory };
  }

  async function cancelTurnEffort(session: string): Promise<void> {
    const { effort } = (await inForce(session, undefined)).steering;
    if (!effort) return;
    await change(session, (steering) => ({ ...steering, effort: undefined, begun: undefined }));
    show({
      level: "warning",
      message: `/jev ${effort} was not applied: this model takes no effort updates.`,
    });
  }

  function causeOf(
    { steering, bounds, picked, agent }: LatestStep,
    effort: string | null,
  ): StepCause | undefined {
    if (steering.effort) return "command";
    if (picked && picked === effort) return "picked";
    if (steering.off) return "off";
    if (effort === steering.cap) return "cap";
    if (effort === steering.floor) return "floor";
    const { minEffort, maxEffort } = boundsOfAgent(settings.agents, agent);
    if (effort === maxEffort && effort === bounds.max) return "agent_cap";
    return effort === minEffort && effort === bounds.min ? "agent_floor" : undefined;
  }

  return {
    async command(session, text) {
      const command = parseCommand(text);
      if (!command) return { level: "warning", message: USAGE };
      if (!settings.enabled)
        return {
          level: "warning",
          message: "The router is turned off here: enabled (JEV_ENABLED) is false.",
        };
      if (session === undefined) {
        home = { steering: applyCommand(home?.steering ?? {}, command), since: Date.now() };
        return { level: "info", message: acknowledge(command, home.steering, undefined, false) };
      }
      const { root } = await ancestry(session);
      // Even if the running turn takes no further step, the effort is not for the next one.
      const forThisTurn = command.kind === "effort" && busy.has(root) && latest.get(root)?.claude === false;
      const steering = await change(root, (before) => ({
        ...applyCommand(before, command),
        ...(forThisTurn && { begun: true }),
      }));
      await status.flush();
      return { level: "info", message: acknowledge(command, steering, latest.get(root), busy.has(root)) };
    },
    waiting: () => home?.steering ?? {},
    inForce,
    async apply(request) {
      const { session, agent, intent, provider, model, knownAs, effortIsTyped } = request;
      const current = await inForce(session, agent);
      const { steering, ...forTheCall } = current;
      const picked = effortIsTyped ? request.hostEffort : undefined;
      if (!isSide(intent)) {
        const claude = claudeModel(knownAs ?? "") !== undefined;
        latest.set(session, { ...current, agent, claude, picked, routed: isOptedIn(intent) });
      }
      if (picked && intent.kind === "route" && !current.parentSession && !isSteered(steering))
        noteVariantHolds(notices, picked, settings);

      // Nothing but the router states this effort, so it runs even while routing is off.
      const isOurs = provider === PROVIDER_ID;
      const base = isOurs || (isOptedIn(intent) && settings.enabled) ? settings.baseEffort : undefined;
      const unstated = base && clamp(base, modelOf(knownAs ?? "")?.efforts ?? EFFORTS);
      const hostEffort = request.hostEffort ?? unstated ?? (isOurs ? "medium" : undefined);
      const ownWhileOff = (isOurs || !request.hostEffort) && isEffort(hostEffort) ? hostEffort : undefined;
      // A model that takes updates can be given an effort for one turn even if it is not otherwise routed.
      const pin = isSide(intent)
        ? undefined
        : ((knownAs && steering.effort) ?? (steering.off && ownWhileOff));
      const unpinned: Intent = steering.off && !isOurs ? withoutRouting(intent) : intent;
      const isSmallModel = current.sessionHistory.auto?.smallModel === `${provider}/${model}`;
      return {
        ...request,
        ...forTheCall,
        hostEffort,
        intent: pin ? { kind: "pin", effort: pin } : unpinned,
        bounds: isSmallModel ? withAutosFloor(current.bounds) : current.bounds,
        commandBounds: { min: steering.floor, max: steering.cap },
        readsTags: settings.enabled,
      };
    },
    sending(session, record, isTagged) {
      const step = latest.get(session);
      if (!step) return undefined;
      const { effort, begun } = step.steering;
      // Claude takes no change between its tool calls, so there the effort is kept for the next prompt.
      if (effort && !begun && record.reason !== "tool_loop")
        void change(session, (now) => (now.effort === effort ? { ...now, begun: true } : now));
      return isTagged ? "tag" : causeOf(step, record.effort);
    },
    cancelTurnEffort,
    setBusy(session, isBusy) {
      if (isBusy) return void busy.add(session);
      busy.delete(session);
      // On OpenCode 2 every folder's copy of the plugin hears of every session, and only one may write.
      if (latest.has(session)) void endTurn(session);
    },
    isBusy: (session) => busy.has(session),
    prompted: async (session) => (busy.has(session) ? undefined : endTurn(session)),
  };
}

/** OpenCode remembers a variant, so a user who picked one long ago may wonder why nothing is routed. */
function noteVariantHolds(notices: Notices, effort: string, { baseEffort }: Settings): void {
  const start = baseEffort === effort ? "" : ` To start from ${effort}, set baseEffort to "${effort}".`;
  notices.raise(
    "variant",
    `Your variant holds every step at ${effort}. To have steps routed, clear the variant.${start}`,
    "info",
  );
}
