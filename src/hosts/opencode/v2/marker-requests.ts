import { FAMILIES } from "../../../catalogue/families.ts";
import type { Trace } from "../../../log/trace.ts";
import type { Outgoing } from "../../../routing/attempt.ts";
import { type Call, isOptedIn } from "../../../routing/call.ts";
import type { Conversation } from "../../../routing/conversation.ts";
import { failOpen } from "../../../routing/fail-open.ts";
import { fields } from "../../../values.ts";
import { DIALECTS } from "../../../wires/opencode-2/dialects.ts";
import { createOpenCode2Wire, type Draft, type Revision } from "../../../wires/opencode-2/index.ts";
import type { Message } from "../../../wires/opencode-2/messages.ts";
import { type CheckTarget, createStripChecker } from "../../fetch/strip-check.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Runtime } from "../runtime.ts";
import type { SteeredRequest } from "../steering/overrides.ts";
import type { DescribedRequest, RequestEvent } from "./describe-request.ts";
import { type HostModel, loginDropsMarkers } from "./models.ts";
import {
  createOpenRequests,
  type OpenRequest,
  type OpenRequests,
  type RequestKind,
} from "./open-requests.ts";
import { readFailure } from "./read-failure.ts";

export interface RoutedRequest extends OpenRequest {
  readonly trace: Trace;
  /** Aborts when the request has ended. */
  readonly signal: AbortSignal;
  /** The attempts that have gone out, the latest last. */
  readonly steps: Outgoing<Revision>[];
  state:
    | { readonly kind: "sent" | "answered" }
    /** The host is to try again, and then gets this step. After a `last` one, its error stands. */
    | { readonly kind: "resend"; readonly step: Outgoing<Revision>; readonly last: boolean }
    | { readonly kind: "sent_last" };
  /** What the transport's hooks have seen of it. */
  target?: Omit<CheckTarget, "model"> | undefined;
  reply?: { readonly status: number; readonly isJson: boolean } | undefined;
}

/** Drives the router's attempts with the host's hooks: the host sends, and its retries are our resends. */
export interface MarkerRequests {
  /** Routes the request that the host is about to build, by editing `event`. */
  revise(event: RequestEvent, kind: RequestKind, described: DescribedRequest): Promise<void>;
  /** Takes the error that the host's `retry` hook saw, and tells whether the host should send again at once. */
  failed(session: string, error: unknown): Promise<boolean>;
  readonly open: OpenRequests<RoutedRequest>;
}

export function createMarkerRequests(runtime: Runtime): MarkerRequests {
  const { engine } = runtime;
  const { router } = engine;
  const wire = createOpenCode2Wire();
  const open = createOpenRequests<RoutedRequest>();
  const checkForStripping = createStripChecker(engine);

  function newRequest(described: SteeredRequest, kind: RequestKind): RoutedRequest {
    const ended = new AbortController();
    const request: RoutedRequest = {
      trace: engine.tracer.start(described, kind === "primary" ? "step" : "side"),
      signal: ended.signal,
      startedAt: Date.now(),
      steps: [],
      state: { kind: "sent" },
      answered() {
        const step = request.steps.at(-1);
        if (!step || request.state.kind === "answered" || request.state.kind === "resend") return;
        request.state = { kind: "answered" };
        // The host tells of an answer only once there is output, and retries any later error by itself.
        void router.accepted(step, { begun: true }).then((receipt) => router.ended(receipt, {}));
        const strips = request.target && checkForStripping(step, request.target);
        if (strips) request.trace.awaitStripCheck(strips);
      },
      ended(ending) {
        request.trace.end(ending);
        ended.abort();
      },
    };
    return request;
  }

  function send(
    request: RoutedRequest,
    step: Outgoing<Revision>,
    conversation: Conversation<Revision>,
    event: RequestEvent,
  ): void {
    request.steps.push(step);
    request.reply = undefined;
    request.trace.sending(step.facts);
    if (!step.edit) return;
    const { messages, options } = conversation.write(step.edit);
    event.messages = messages;
    Object.assign(event.options, options);
  }

  /** Gives the host the next attempt, if it is trying again for us and the history is still the same. */
  function resend(draft: Draft, event: RequestEvent): boolean {
    const request = open.get(event.sessionID, "primary");
    if (request?.state.kind !== "resend") return false;
    const { step, last } = request.state;
    const conversation = wire.read(draft);
    if (conversation.items.at(-1)?.hash !== step.plan.conversation.items.at(-1)?.hash) return false;
    request.state = { kind: last ? "sent_last" : "sent" };
    send(request, step, conversation, event);
    return true;
  }

  async function revise(event: RequestEvent, kind: RequestKind, described: DescribedRequest): Promise<void> {
    const { sessionID: session } = event;
    const { provider, intent } = described.request;
    const draft = draftOf(event, kind, described);
    if (typeof draft.settings.apiKey === "string") engine.maskClientKey(draft.settings.apiKey);
    if (kind === "primary" && resend(draft, event)) return;

    const request = newRequest(described.request, kind);
    await open.open(session, kind, request);
    // No event and no hook of ours would tell how it ends.
    if (kind === "generate" && provider !== PROVIDER_ID) request.trace.discard();

    const call: Call = {
      ...runtime.describe(described.request),
      signal: request.signal,
      // The host shows no credential here.
      upstream: `${provider} ${draft.settings.baseURL}`,
      hostDropsUpdates: dropsMarkers(described.model, draft),
    };
    try {
      await route(request, draft, call, event);
    } catch (error) {
      request.trace.fail(error, request.signal);
      throw error;
    }
    if (!isOptedIn(intent) && request.steps.length === 0) open.end(session, kind, { outcome: "completed" });
  }

  async function route(request: RoutedRequest, draft: Draft, call: Call, event: RequestEvent): Promise<void> {
    let conversation: Conversation<Revision> | undefined;
    try {
      conversation = wire.read(draft);
      const step = await router.route(conversation, call);
      if (step?.facts.reason === "updates_unsupported" && call.hostDropsUpdates) noteNoUpdates(call, draft);
      if (step) return send(request, step, conversation, event);
    } catch (error) {
      const facts = failOpen(error, call, engine.notices);
      if (facts) return request.trace.sending(facts);
    }
    request.trace.discard();
    if (call.intent.kind === "not_routed") runtime.leftAlone(event.sessionID, conversation);
  }

  function noteNoUpdates({ upstream }: Call, { model }: Draft): void {
    engine.notices.raise(
      `host drops updates ${upstream} ${model}`,
      `OpenCode sends no effort updates to ${model} with this login or these settings, so it runs at your own effort.`,
    );
  }

  async function failed(session: string, error: unknown): Promise<boolean> {
    const request = open.get(session, "primary");
    // The hook does not say whose error it is, and a background compaction runs beside the step.
    if (request && open.get(session, "compaction") && !mayBeErrorOf(request, error)) return false;

    const step = request?.state.kind === "sent" ? request.steps.at(-1) : undefined;
    const outcome = readFailure(error, request?.reply?.isJson === true, step?.plan.conversation);
    if (step && outcome.kind === "failed") router.failed(step);
    if (request && step && outcome.kind === "refused") {
      const next = await router.refused(step, outcome.refusal);
      // The user sees only the last error, so the one that is about their own request has to come last.
      const again = next.kind === "resend" ? next.step : request.steps[next.index];
      const shown = next.kind === "give_up" && (step.refused[next.index]?.refusal ?? outcome.refusal);
      if (again && (!shown || shown.text !== outcome.refusal.text)) {
        request.state = { kind: "resend", step: again, last: next.kind === "give_up" };
        return true;
      }
      if (again) request.trace.sending(again.facts);
    }
    open.end(session, "primary", { outcome: "failed" });
    return false;
  }

  return { revise, failed, open };
}

/** Only a request that has gone out can fail, and an error has a status only if an HTTP reply had it. */
function mayBeErrorOf({ steps, state, reply }: RoutedRequest, error: unknown): boolean {
  const { status } = fields(error);
  if (steps.length === 0 || state.kind === "resend") return false;
  return status === undefined || status === reply?.status;
}

function draftOf(
  event: RequestEvent,
  kind: RequestKind,
  { request, model, settings }: DescribedRequest,
): Draft {
  const { provider, knownAs = model.modelID ?? model.id } = request;
  return {
    stream: `${event.sessionID} ${kind === "title"}`,
    provider,
    family: FAMILIES.claude.model(knownAs) ? FAMILIES.claude : FAMILIES.gpt,
    model: model.modelID ?? model.id,
    knownAs,
    preamble: [event.system, event.tools],
    messages: event.messages as Message[],
    settings,
  };
}

/** The host drops markers in silence in these cases, and would change the request-level effort instead. */
function dropsMarkers(model: HostModel, { family, settings }: Draft): boolean {
  return (
    fields(model.body?.reasoning).mode === "pro" ||
    loginDropsMarkers(model) ||
    DIALECTS[family.name].dropsMarkers(settings)
  );
}
