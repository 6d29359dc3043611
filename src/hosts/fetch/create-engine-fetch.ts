import { MalformedRequestError, UserFacingError } from "../../errors.ts";
import type { RequestContext } from "../../log/to-record.ts";
import type { Trace } from "../../log/trace.ts";
import type { Outgoing, Receipt } from "../../routing/attempt.ts";
import { mayHaveLostRecord, noteDroppedThinking } from "../../routing/blame.ts";
import { type Call, isSide, withoutRouting } from "../../routing/call.ts";
import type { Conversation } from "../../routing/conversation.ts";
import { failOpen } from "../../routing/fail-open.ts";
import type { EditedRequest, Ending } from "../../wires/http-wire.ts";
import { createEndpoints, type Endpoint, type FindEndpoint } from "../../wires/registry.ts";
import type { Engine } from "../engine.ts";
import { credentialsIn } from "./credentials.ts";
import { describeRequest } from "./describe-request.ts";
import { errorResponse } from "./error-response.ts";
import { type OpenedReply, type Reply, toResponse } from "./reply.ts";
import { sendAttempts } from "./send-attempts.ts";
import { steer } from "./steering-headers.ts";
import { createStripChecker } from "./strip-check.ts";
import { type Fetch, fetchTransport, replacementFor, type Transport } from "./transport.ts";
import { watchReply } from "./watch-reply.ts";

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

interface FetchContext extends HostContext {
  /** Sends the request in place of the `fetch` that the router was given. */
  readonly transport?: Transport;
}

export interface EngineFetch {
  /** As `fetch`. A model call is routed, and any other request passes untouched. */
  (input: string | URL, init?: RequestInit, context?: FetchContext): Promise<Response>;
  /** The same, but makes no `Response`. It is for a host that writes the reply to a socket itself. */
  exchange<R extends Reply>(
    input: string | URL,
    init: RequestInit,
    context: HostContext,
    transport: Transport<R>,
  ): Promise<OpenedReply<R | Response>>;
  /** The wire that a request belongs to, if any. */
  readonly endpointAt: FindEndpoint;
}

/** One model call on its way through. */
interface ModelRequest<R extends Reply> extends Endpoint {
  readonly url: URL;
  readonly headers: Headers;
  readonly body: Buffer;
  readonly call: Call;
  readonly transport: Transport<R>;
  readonly context: HostContext;
}

/** A running engine as a `fetch`. The library, the proxy and the plugin are shells around this. */
export function createEngineFetch(engine: Engine, fetch: Fetch): EngineFetch {
  const { router, notices } = engine;
  const endpointAt = createEndpoints();
  const checkForStripping = createStripChecker(engine);

  async function routerFetch(
    input: string | URL,
    init: RequestInit = {},
    context: FetchContext = {},
  ): Promise<Response> {
    return toResponse(
      await exchange(input, init, context, context.transport ?? fetchTransport(fetch, input, init)),
    );
  }

  async function exchange<R extends Reply>(
    input: string | URL,
    init: RequestInit,
    context: HostContext,
    transport: Transport<R>,
  ): Promise<OpenedReply<R | Response>> {
    const url = new URL(input);
    if (init.method?.toUpperCase() !== "POST") return { response: await transport() };
    const headers = new Headers(init.headers);
    const endpoint = endpointAt(url, {
      provider: context.provider,
      credential: headers.get("authorization"),
    });
    const body = endpoint && bytesOf(init.body);
    if (!endpoint || !body) return { response: await transport() };

    const credentials = credentialsIn(headers);
    for (const key of credentials) engine.maskClientKey(key);
    const signal = init.signal ?? new AbortController().signal;
    const described = describeRequest(headers);
    const { session, turn, agent, parentSession, prices, intent } = { ...described, ...context };
    const trace = engine.tracer.start(
      { session, turn, agent, parentSession, prices },
      isSide(intent) ? "side" : "step",
    );
    if (endpoint.countsTokens) trace.discard();
    try {
      const call: Call = {
        signal,
        credential: credentials[0],
        upstream: `${url.origin}${endpoint.basePath} ${credentials[0]}`,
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
        return { response: errorResponse(error, endpoint.wire.rejectionStatus) };
      throw error;
    }
  }

  async function route<R extends Reply>(request: ModelRequest<R>, trace: Trace): Promise<OpenedReply<R>> {
    const { wire, call, transport, headers, url, modelInPath, context } = request;
    const { signal } = call;
    let conversation: Conversation<EditedRequest> | undefined;
    let first: Outgoing<EditedRequest> | undefined;
    try {
      conversation = wire.read(request.body, { modelInPath, knownAs: context.knownAs });
      first = await router.route(conversation, call);
    } catch (error) {
      const isOtherApi = context.mixedTraffic && error instanceof MalformedRequestError;
      const facts = isOtherApi ? undefined : failOpen(error, call, notices);
      if (facts) {
        trace.sending(facts);
        return watchReply({ response: await transport() }, wire, signal, trace.end);
      }
    }
    if (!first) {
      trace.discard();
      if (!isSide(call.intent)) context.onLeftAlone?.(conversation);
      return { response: await transport() };
    }

    const send = ({ plan, edit }: Outgoing<EditedRequest>): Promise<R> =>
      transport(edit && replacementFor(plan.conversation.write(edit), headers, signal));
    const { reply, step, receipt } = await sendAttempts(router, first, send, trace);
    const strips =
      receipt && !request.countsTokens && checkForStripping(step, { url, headers, wire, transport });
    if (strips) trace.awaitStripCheck(strips);
    return watchReply(
      reply,
      wire,
      signal,
      endingReporter(engine, trace, receipt, mayHaveLostRecord(step.plan)),
    );
  }

  return Object.assign(routerFetch, { exchange, endpointAt });
}

function bytesOf(body: RequestInit["body"]): Buffer | undefined {
  if (typeof body === "string") return Buffer.from(body);
  return body instanceof Uint8Array ? Buffer.from(body.buffer, body.byteOffset, body.length) : undefined;
}

/** A function of its own, because a closure in `route` would keep the whole request in memory until the reply ends. */
function endingReporter(
  { router, notices }: Engine,
  trace: Trace,
  receipt: Receipt | undefined,
  suspect: string | undefined,
): (ending: Ending) => void {
  return (ending) => {
    if (receipt) router.ended(receipt, ending);
    if (suspect && ending.thinkingDropped) noteDroppedThinking(notices, suspect);
    trace.end(ending);
  };
}
