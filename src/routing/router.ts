import { applyDecision, continuedLineage } from "./apply-decision.ts";
import { type Attempts, createAttempts, type Outgoing } from "./attempt.ts";
import { type Call, isOptedIn, pickedEffort } from "./call.ts";
import { drawTurn } from "./comparison.ts";
import type { Conversation } from "./conversation.ts";
import { type Deciders, decide } from "./decide.ts";
import { digest } from "./digest.ts";
import { createSummarise } from "./evidence/summarise-step.ts";
import { findOwnEffort } from "./history.ts";
import type { Learners } from "./keep-what-worked.ts";
import { findLineage } from "./lineage/find-lineage.ts";
import { historyKeys } from "./lineage/history-keys.ts";
import { correctLineage, recordLineage } from "./lineage/record-lineage.ts";
import { resumeThread } from "./lineage/threads.ts";
import { withEarlierStatement } from "./lineage/unseen-history.ts";
import type { RoutingSettings } from "./routing-settings.ts";
import type { Decision, Plan, Situation } from "./step.ts";

/** A host calls `route`, sends the step, and reports how that ended with one of the other methods. */
export interface Router extends Omit<Attempts, "first"> {
  /**
   * Decides what to send for one request. Yields nothing for a request that is none of the router's business.
   * Rejects with a `RejectedRequestError`, or with the abort reason once the client has left.
   */
  route<Sent>(conversation: Conversation<Sent>, call: Call): Promise<Outgoing<Sent> | undefined>;
}

export function createRouter(settings: RoutingSettings, parts: Deciders & Learners): Router {
  const { store, support, classifier } = parts;
  const { first, ...outcomes } = createAttempts(parts);
  const summarise = createSummarise();

  async function route<Sent>(read: Conversation<Sent>, call: Call): Promise<Outgoing<Sent> | undefined> {
    const conversation = await withEarlierStatement(store, await resumeThread(store, read, call.signal));
    const keys = historyKeys(conversation, call, settings);
    const upstreamKey = digest(call.upstream, "\n", conversation.modelName);
    const [found, known] = await Promise.all([
      findLineage(store, conversation, call, { keys, policy: policyOf(call) }),
      support.get(upstreamKey, keys.owner),
    ]);
    const summary = summarise(conversation, call.toolFailed);
    const ownEffort = findOwnEffort(conversation, call);
    const request = { conversation, call, settings, found, summary, ownEffort, upstreamKey, support: known };
    const situation = { ...request, draw: await drawTurn(store, request) };

    const decision = await decide(parts, situation);
    call.signal.throwIfAborted();
    return decision && first(await record(situation, decision));
  }

  /** A request that comes again under the same policy is a retry, and goes out the same. */
  function policyOf({ intent, bounds }: Call): string {
    const notRouted = isOptedIn(intent) ? undefined : true;
    const policy = [classifier.id, pickedEffort(intent), notRouted, bounds.min, bounds.max, settings.shadow];
    return digest(JSON.stringify(policy), settings.compareWith ?? "");
  }

  async function record<Sent>(situation: Situation<Sent>, decision: Decision): Promise<Plan<Sent>> {
    const { conversation, found } = situation;
    const plan = { ...situation, decision, lineage: applyDecision(situation, decision) };
    if (decision.action.kind === "replay") return plan;
    if (decision.action.kind === "no_updates" && found.sent === conversation.items.length) {
      await correctLineage(store, conversation, found, plan.lineage);
      return plan;
    }

    const recording = await recordLineage(store, conversation, found, plan.lineage);
    if (recording.kind === "saved") return plan;
    const kept = { ...decision, action: { kind: "keep" } } as const;
    if (recording.kind === "overtaken")
      return { ...plan, decision: { ...kept, source: "repeat" }, lineage: recording.lineage };
    // The write that was given up on may yet land, so it is overwritten with what really goes out.
    const lineage = continuedLineage(situation, true);
    await correctLineage(store, conversation, found, lineage);
    return { ...plan, decision: { ...kept, source: "held", reason: "store_unavailable" }, lineage };
  }

  return { route, ...outcomes };
}
