import { FAMILIES } from "../../../catalogue/families.ts";
import type { Trace } from "../../../log/trace.ts";
import { type Call, isOptedIn } from "../../../routing/call.ts";
import type { Plan } from "../../../routing/decide/situation.ts";
import type { Conversation } from "../../../routing/read/conversation.ts";
import { failOpen } from "../../../routing/router.ts";
import type { Outgoing } from "../../../routing/send/send.ts";
import { fields } from "../../../values.ts";
import { DIALECTS } from "../../../wires/opencode-2/dialects.ts";
import { createOpenCode2Wire, type Draft, type Revision } from "../../../wires/opencode-2/index.ts";
import type { Message } from "../../../wires/opencode-2/messages.ts";
import type { RequestText } from "../../../wires/upstream-errors.ts";
import { type CheckTarget, checkForStripping } from "../../fetch/strip-check.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Runtime } from "../runtime.ts";
import type { SteeredRequest } from "../session/overrides.ts";
import type { DescribedRequest, RequestEvent } from "./describe-request.ts";
import { type HostSends, readHostError, sendThroughHost } from "./host-sends.ts";
import { type HostModel, loginDropsMarkers } from "./models.ts";
import {
  createOpenRequests,
  type OpenRequest,
  type OpenRequests,
  type RequestKind,
} from "./open-requests.ts";

export interface RoutedRequest extends OpenRequest {
  readonly trace: Trace;
  /** Aborts when the request has ended. */
  readonly signal: AbortSignal;
  /** Present once it has been decided. */
  sending?:
    | { readonly plan: Plan<Revision>; readonly sends: HostSends; readonly text: RequestText }
    | undefined;
  state:
    | { readonly kind: "deciding" | "answered" }
    /** With `resend`, the host has yet to ask for it. */
    | { readonly kind: "sent" | "resend"; readonly outgoing: Outgoing };
  /** What the transport's hooks have seen of it. */
  target?: Omit<CheckTarget, "model"> | undefined;
  reply?: { readonly status: number; readonly isJson: boolean } | undefined;
  thinkingDropped?: boolean | undefined;
}

/** Routes requests with the host's hooks: the host sends, and its retries are our resends. */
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

  function newRequest(described: SteeredRequest, kind: RequestKind): RoutedRequest {
    const ended = new AbortController();
    const request: RoutedRequest = {
      trace: engine.tracer.start(described, kind === "primary" ? "step" : "side"),
      signal: ended.signal,
      startedAt: Date.now(),
      state: { kind: "deciding" },
      answered() {
        const { sending, state, target } = request;
        if (!sending || state.kind !== "sent") return;
        request.state = { kind: "answered" };
        void sending.sends.answered({});
        if (target && state.outgoing.facts.hasUpdates)
          checkForStripping(engine, sending.plan, target, request.trace);
      },
      ended(ending, hostError) {
        const { sending, state, thinkingDropped } = request;
        const error = hostError ? readHostError(hostError, request.reply?.isJson === true) : ending.error;
        ended.abort();
        if (state.kind !== "answered")
          void sending?.sends.answered({ error: error ?? { status: 200, cause: "unrelated" } });
        void sending?.sends.delivery.then((delivery) => delivery?.ended?.({ error, thinkingDropped }));
        request.trace.end(ending);
      },
    };
    return request;
  }

  function send(
    request: RoutedRequest,
    outgoing: Outgoing,
    conversation: Conversation<Revision>,
    event: RequestEvent,
  ): void {
    request.state = { kind: "sent", outgoing };
    request.reply = undefined;
    request.trace.sending(outgoing.facts);
    if (!outgoing.edit) return;
    const { messages, options } = conversation.write(outgoing.edit);
    event.messages = messages;
    Object.assign(event.options, options);
  }

  /** Gives the host the next request, if it is trying again for us and the history is still the same. */
  function resend(draft: Draft, event: RequestEvent): boolean {
    const request = open.get(event.sessionID, "primary");
    if (request?.state.kind !== "resend") return false;
    const conversation = wire.read(draft);
    if (conversation.items.at(-1)?.hash !== request.sending?.plan.conversation.items.at(-1)?.hash)
      return false;
    send(request, request.state.outgoing, conversation, event);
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
      await route(request, draft, call, event, kind);
    } catch (error) {
      request.trace.fail(error, request.signal);
      throw error;
    }
    if (!isOptedIn(intent) && !request.sending) open.end(session, kind, { outcome: "completed" });
  }

  async function route(
    request: RoutedRequest,
    draft: Draft,
    call: Call,
    event: RequestEvent,
    kind: RequestKind,
  ): Promise<void> {
    let conversation: Conversation<Revision> | undefined;
    try {
      conversation = wire.read(draft);
      const plan = await router.plan(conversation, call);
      if (plan) {
        if (plan.decision.action.kind === "no_updates" && call.hostDropsUpdates) noteNoUpdates(call, draft);
        const parts = [event.system, event.tools, event.messages];
        const text = { includes: (phrase: string) => JSON.stringify(parts).includes(phrase) };
        // When the host retries a step, it asks us for the markers again. For a side request it does not.
        request.sending = { plan, sends: sendThroughHost(router, plan, kind !== "primary"), text };
        const first = await request.sending.sends.first;
        return first && send(request, first, conversation, event);
      }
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

    if (request?.sending && request.state.kind === "sent") {
      const { text, sends } = request.sending;
      const read = readHostError(error, request.reply?.isJson === true, text);
      const outgoing = await sends.answered({ error: read });
      if (outgoing) {
        request.state = { kind: "resend", outgoing };
        return true;
      }
      const delivery = await sends.delivery;
      if (delivery) request.trace.sending(delivery.facts);
    }
    open.end(session, "primary", { outcome: "failed" }, error);
    return false;
  }

  return { revise, failed, open };
}

/** Only a request that has gone out can fail, and an error has a status only if an HTTP reply had it. */
function mayBeErrorOf({ state, reply }: RoutedRequest, error: unknown): boolean {
  const { status } = fields(error);
  if (state.kind === "deciding" || state.kind === "resend") return false;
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
