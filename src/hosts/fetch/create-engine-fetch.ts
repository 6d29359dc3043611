import { MalformedRequestError, UserFacingError } from "../../errors.ts";
import type { RequestContext } from "../../log/to-record.ts";
import type { Trace } from "../../log/trace.ts";
import { type Call, isSide, withoutRouting } from "../../routing/call.ts";
import type { Plan } from "../../routing/decide/situation.ts";
import type { Conversation } from "../../routing/read/conversation.ts";
import { failOpen } from "../../routing/router.ts";
import type { Delivery, Outgoing } from "../../routing/send/send.ts";
import type { EditedRequest, Ending } from "../../wires/http-wire.ts";
import { quotaInHeaders } from "../../wires/quota.ts";
import { createEndpoints, type Endpoint, type FindEndpoint } from "../../wires/registry.ts";
import type { Engine } from "../engine.ts";
import { credentialsIn, describeRequest, steer } from "./describe-request.ts";
import { errorResponse } from "./error-response.ts";
import { type InspectedReply, inspectReply } from "./inspect-reply.ts";
import { bodyOf, watchReply } from "./reply.ts";
import { checkForStripping } from "./strip-check.ts";
import { replacementFor, type Transport } from "./transport.ts";

/** What a host knows about a request that its address, headers and body do not show. */
export interface HostContext extends RequestContext, Partial<Omit<Call, "signal">> {
  /** The provider's id in OpenCode, which tells OpenRouter behind another address and key. */
  readonly provider?: string | undefined;
  /** The catalogue's id for the model, in case its name on the wire says nothing. */
  readonly knownAs?: string | undefined;
  /** The host also sends to other APIs, so a body that is no model call goes out untouched, and is not refused. */
  readonly mixedTraffic?: boolean;
  /** Called when the request goes out untouched because the user has not asked for routing. */
  onLeftAlone?(conversation: Conversation | undefined): void;
}

export interface EngineFetch {
  /** As `fetch`, but `transport` does the sending. A model call is routed, and any other request passes untouched. */
  (input: string | URL, init: RequestInit, context: HostContext, transport: Transport): Promise<Response>;
  /** The wire that a request belongs to, if any. */
  readonly endpointAt: FindEndpoint;
}

/** One model call on its way through. */
interface ModelRequest extends Endpoint {
  readonly url: URL;
  readonly headers: Headers;
  readonly body: Buffer;
  readonly call: Call;
  readonly transport: Transport;
  readonly context: HostContext;
}

/**
 * How long a reply's headers are held back while waiting for its first event, which may be an error. No event
 * is delayed by this. A thread cannot go on without the id in that event.
 */
const WAIT_MS = { forId: 600_000, forResend: 5000, otherwise: 250 };

/** A running engine as a `fetch`. The library, the proxy and the plugin are shells around this. */
export function createEngineFetch(engine: Engine): EngineFetch {
  const { router, notices } = engine;
  const endpointAt = createEndpoints();

  async function routerFetch(
    input: string | URL,
    init: RequestInit,
    context: HostContext,
    transport: Transport,
  ): Promise<Response> {
    const url = new URL(input);
    if (init.method?.toUpperCase() !== "POST") return transport();
    const headers = new Headers(init.headers);
    const endpoint = endpointAt(url, {
      provider: context.provider,
      credential: headers.get("authorization"),
    });
    const body = endpoint && bytesOf(init.body);
    if (!endpoint || !body) return transport();

    const credentials = credentialsIn(headers);
    for (const key of credentials) engine.maskClientKey(key);
    const signal = init.signal ?? new AbortController().signal;
    const described = describeRequest(headers);
    const { session, turn, agent, parentSession, prices, serviceTier, intent } = { ...described, ...context };
    const trace = engine.tracer.start(
      { session, turn, agent, parentSession, prices, serviceTier },
      isSide(intent) ? "side" : "step",
    );
    if (endpoint.countsTokens) trace.discard();
    try {
      const call: Call = {
        signal,
        credential: credentials[0],
        upstream: `${url.origin}${endpoint.basePath}`,
        ...described,
        ...(engine.enabled
          ? steer(headers, intent, engine.bounds)
          : { intent: withoutRouting(intent), bounds: engine.bounds }),
        ...context,
        ...(endpoint.countsTokens && { intent: { kind: "not_routed_side" } }),
      };
      return await route({ ...endpoint, url, headers, body, call, transport, context }, trace);
    } catch (error) {
      trace.fail(error, signal);
      if (error instanceof UserFacingError && !signal.aborted)
        return errorResponse(error, endpoint.wire.rejectionStatus);
      throw error;
    }
  }

  async function route(request: ModelRequest, trace: Trace): Promise<Response> {
    const { wire, call, transport, modelInPath, context } = request;
    const { signal } = call;
    let conversation: Conversation<EditedRequest> | undefined;
    let plan: Plan<EditedRequest> | undefined;
    try {
      conversation = wire.read(request.body, { modelInPath, knownAs: context.knownAs });
      plan = await router.plan(conversation, call);
    } catch (error) {
      const isOtherApi = context.mixedTraffic && error instanceof MalformedRequestError;
      const facts = isOtherApi ? undefined : failOpen(error, call, notices);
      if (facts) {
        trace.sending(facts);
        return watchReply({ response: await transport() }, wire, signal, trace.end);
      }
    }
    if (!plan) {
      trace.discard();
      if (!isSide(call.intent)) context.onLeftAlone?.(conversation);
      return transport();
    }

    return deliver(request, plan, trace);
  }

  async function deliver(request: ModelRequest, plan: Plan<EditedRequest>, trace: Trace): Promise<Response> {
    const { wire, call, transport, headers, url } = request;
    const { conversation } = plan;
    const needsId = conversation.history.kind === "thread";
    const unread = new Set<InspectedReply>();

    async function send({ edit, facts, mayBeResent }: Outgoing): Promise<InspectedReply> {
      trace.sending(facts);
      const response = await transport(
        edit && replacementFor(conversation.write(edit), headers, call.signal),
      );
      engine.noteQuota(call, trace, quotaInHeaders(response.headers));
      const waitMs = WAIT_MS[needsId ? "forId" : mayBeResent ? "forResend" : "otherwise"];
      const reply = await inspectReply(response, { waitMs, needsId, request: request.body });
      unread.add(reply);
      // An abort cuts the reply short, which is no failure of the upstream's.
      if (reply.error) call.signal.throwIfAborted();
      return reply;
    }

    try {
      const { answer, facts, ended } = await router.send(plan, { send });
      unread.delete(answer);
      if (answer.error) trace.sending(facts);
      else if (facts.hasUpdates && !request.countsTokens)
        checkForStripping(engine, plan, { url, headers, wire, transport }, trace);
      return watchReply(answer, wire, call.signal, endingReporter(trace, ended));
    } finally {
      // An unread body would keep its connection.
      for (const reply of unread)
        bodyOf(reply)
          ?.cancel()
          .catch(() => {});
    }
  }

  return Object.assign(routerFetch, { endpointAt });
}

function bytesOf(body: RequestInit["body"]): Buffer | undefined {
  if (typeof body === "string") return Buffer.from(body);
  return body instanceof Uint8Array ? Buffer.from(body.buffer, body.byteOffset, body.length) : undefined;
}

/** A function of its own, because a closure in `deliver` would keep the whole request in memory until the reply ends. */
function endingReporter(trace: Trace, ended: Delivery<unknown>["ended"]): (ending: Ending) => void {
  return (ending) => {
    ended?.(ending);
    trace.end(ending);
  };
}
