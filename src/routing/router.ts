import { errorLabel, UserFacingError } from "../errors.ts";
import { type Call, isOptedIn, isSideRequest, type RoutingSettings } from "./call.ts";
import { applyDecision, continuedLineage } from "./decide/apply-decision.ts";
import { drawTurn } from "./decide/comparison.ts";
import { type Deciders, decide } from "./decide/decide.ts";
import { createQuotaWatch, type QuotaWindow } from "./decide/quota.ts";
import type { Decision, Plan, Situation, StepFacts } from "./decide/situation.ts";
import { type EffortWishes, whichEffort } from "./decide/which-effort.ts";
import { findFirstEffort, wishesIn } from "./decide/wishes.ts";
import { digest } from "./digest.ts";
import { createSummarise } from "./evidence/summarise-step.ts";
import { findLineage } from "./lineage/find-lineage.ts";
import { historyKeys } from "./lineage/history-keys.ts";
import { correctionEntries, recordLineage } from "./lineage/record-lineage.ts";
import type { ResilientStore } from "./lineage/store.ts";
import { resumeThread } from "./lineage/threads.ts";
import { withEarlierStatement } from "./lineage/unseen-history.ts";
import type { Notices } from "./notices.ts";
import type { Conversation } from "./read/conversation.ts";
import type { ReplyStart } from "./read/reply.ts";
import { createStreaks } from "./send/failure-streaks.ts";
import { createRefusedEfforts } from "./send/refused-efforts.ts";
import { type Delivery, type Sender, send } from "./send/send.ts";
import type { StripChecks } from "./send/strip-checks.ts";

export interface Router {
  /**
   * Decides what to send for one request. Yields nothing for a request that is none of the router's business.
   * Rejects with a `RejectedRequestError`, or with the abort reason once the client has left.
   */
  plan<Sent>(conversation: Conversation<Sent>, call: Call): Promise<Plan<Sent> | undefined>;
  send<Answer extends ReplyStart>(plan: Plan, sender: Sender<Answer>): Promise<Delivery<Answer>>;
  /** Takes what a reply said of a subscription's limits. */
  noteQuota(call: Call, windows: readonly QuotaWindow[]): Promise<void>;
}

interface RouterParts extends Deciders {
  readonly store: ResilientStore;
  readonly stripChecks: StripChecks;
  readonly notices: Notices;
}

export function createRouter(settings: RoutingSettings, parts: RouterParts): Router {
  const { store, stripChecks, classifier, notices } = parts;
  const sendState = { store, notices, refused: createRefusedEfforts(notices), streakOf: createStreaks() };
  const quota = createQuotaWatch(store, notices, settings.saveQuotaAt);
  const summarise = createSummarise();

  async function plan<Sent>(read: Conversation<Sent>, call: Call): Promise<Plan<Sent> | undefined> {
    const startedAt = performance.now();
    const conversation = await withEarlierStatement(store, await resumeThread(store, read, call.signal));
    const keys = historyKeys(conversation, call, settings);
    const upstreamKey = digest(call.upstream, "\n", conversation.modelName);
    const accountKey = digest(upstreamKey, call.upstreamCredential ?? keys.user);
    const summary = summarise(conversation, call.toolFailed);
    const wishes = wishesIn(conversation, call, summary, settings);
    const [found, strips, savesQuota] = await Promise.all([
      findLineage(store, conversation, call, { keys, policy: policyOf(call, wishes) }),
      stripChecks.strips(upstreamKey),
      isOptedIn(call.intent) && quota.isSaving(call),
    ]);
    const tracksChanges =
      !call.hasVariants && conversation.purpose.kind === "step" && !isSideRequest(conversation, call);
    const firstEffort = tracksChanges
      ? await findFirstEffort(store, conversation, call, found.recorded)
      : found.recorded?.firstEffort;
    const hasChanged = tracksChanges && firstEffort !== (wishes.stated ?? "");
    const request = {
      conversation,
      call,
      settings,
      found,
      summary,
      efforts: whichEffort({ ...wishes, savesQuota, statedIsTyped: wishes.statedIsTyped || hasChanged }),
      firstEffort,
      upstreamKey,
      accountKey,
      refused: sendState.refused.of(accountKey),
      strips,
      savesQuota,
      startedAt,
    };
    const situation = { ...request, draw: await drawTurn(store, request) };

    const decision = await decide(parts, situation);
    call.signal.throwIfAborted();
    return decision && record(situation, decision);
  }

  /** A request that comes again under the same policy is a retry, and goes out the same. */
  function policyOf({ intent }: Call, wishes: EffortWishes): string {
    const { stated, statedIsTyped, command, commandBounds, bounds } = wishes;
    const chosen = [isOptedIn(intent), stated, statedIsTyped, command, commandBounds, bounds];
    return digest(JSON.stringify([classifier.id, chosen, settings.shadow, settings.compareWith]));
  }

  async function record<Sent>(situation: Situation<Sent>, decision: Decision): Promise<Plan<Sent>> {
    const { conversation, found } = situation;
    const plan = { ...situation, decision, lineage: applyDecision(situation, decision) };
    if (decision.action.kind === "replay") return plan;
    if (decision.action.kind === "no_updates" && found.sent === conversation.items.length) {
      await store.replace(correctionEntries(conversation, found, plan.lineage));
      return plan;
    }

    const recording = await recordLineage(store, conversation, found, plan.lineage);
    if (recording.kind === "saved") return plan;
    const kept = { ...decision, action: { kind: "keep" } } as const;
    if (recording.kind === "overtaken")
      return { ...plan, decision: { ...kept, source: "repeat" }, lineage: recording.lineage };
    // The write that was given up on may yet land, so it is overwritten with what really goes out.
    const lineage = continuedLineage(situation, true);
    await store.replace(correctionEntries(conversation, found, lineage));
    return { ...plan, decision: { ...kept, source: "held", reason: "store_unavailable" }, lineage };
  }

  return { plan, send: (planned, sender) => send(sendState, planned, sender), noteQuota: quota.note };
}

/**
 * Handles an error in reading or routing a request. A fault of the router's own lets the request go untouched,
 * and so does any error where the user has not asked for routing. Returns what to log, if anything.
 */
export function failOpen(error: unknown, call: Call, notices: Notices): StepFacts | undefined {
  call.signal.throwIfAborted();
  if (!isOptedIn(call.intent)) return undefined;
  if (error instanceof UserFacingError) throw error;
  notices.raise(
    "router error",
    `The router failed on a request (${errorLabel(error)}), and sent it as it was. Please report this.`,
  );
  return { kind: "unroutable", model: undefined, reason: "router_error", sends: 1 };
}
