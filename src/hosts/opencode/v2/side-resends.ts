import { plainerAttempts } from "../../../routing/plainer-attempts.ts";
import { stepFacts } from "../../../routing/step-facts.ts";
import { type InspectedReply, inspectReply, type ReplyOutcome } from "../../fetch/inspect-reply.ts";
import { BODY_HEADERS } from "../../fetch/transport.ts";
import { decompress } from "./decompress.ts";
import type { RoutedRequest } from "./marker-requests.ts";
import type { OpenRequests } from "./open-requests.ts";
import { readFailure } from "./read-failure.ts";
import { type PlainSettings, withoutEffortBeta, withoutUpdates } from "./without-updates.ts";

// When the host retries a step, it builds it anew and asks us for the markers again. It does not for a side
// request, such as a compaction. So if one of those is refused, the updates are taken out of the finished body.

export interface SideResends {
  /** The reply for the host to read: `response`, or if only the updates were refused, the reply without them. */
  overHttp(
    request: RoutedRequest,
    sent: Request,
    response: Response,
  ): Promise<Pick<InspectedReply, "response" | "body">>;
  /** The frame to send for a compaction over a WebSocket, which only the host can resend. */
  compactionFrame(session: string, frame: string): string;
  /** Takes the error that the host's `retry` hook saw, and tells whether it should send that frame again at once. */
  retriesOverSocket(session: string, error: unknown): boolean;
}

/** How long a reply's first event, which may be an error, is waited for. The event itself is not delayed. */
const FIRST_EVENT_MS = 5000;

export function createSideResends(open: OpenRequests<RoutedRequest>): SideResends {
  /** Compactions that have gone over a WebSocket, and once one is refused, how it goes the next time. */
  const overSocket = new WeakMap<RoutedRequest, PlainSettings | undefined>();

  return {
    async overHttp(request, sent, response) {
      const [first] = request.steps;
      if (!first?.edit) return { response, body: undefined };
      const reply = await inspectReply(response, {
        waitMs: FIRST_EVENT_MS,
        request: first.plan.conversation,
      });
      const settings = giveUpUpdates(request, reply.outcome);
      if (!settings) return reply;
      const second = await resend(sent, settings, request.signal)
        .then((again) => inspectReply(again, { waitMs: FIRST_EVENT_MS }))
        .catch(() => undefined);
      if (second && second.outcome.kind !== "refused") {
        reply.body?.cancel().catch(() => {});
        return second;
      }
      // Nothing shows that the updates were to blame, so the first refusal stands.
      second?.body?.cancel().catch(() => {});
      request.steps.pop();
      request.trace.sending(first.facts);
      return reply;
    },
    compactionFrame(session, frame) {
      const request = open.get(session, "compaction");
      if (!request) return frame;
      const settings = overSocket.get(request);
      overSocket.set(request, settings);
      return settings ? withoutUpdates(frame, settings) : frame;
    },
    retriesOverSocket(session, error) {
      const request = open.get(session, "compaction");
      if (!request || !overSocket.has(request) || overSocket.get(request)) return false;
      const settings = giveUpUpdates(request, readFailure(error, false, request.steps[0]?.plan.conversation));
      overSocket.set(request, settings);
      return settings !== undefined;
    },
  };
}

/** If the router's edit may have caused this outcome, notes that the request now goes without it, and says how. */
function giveUpUpdates(request: RoutedRequest, outcome: ReplyOutcome): PlainSettings | undefined {
  const [first] = request.steps;
  if (!first?.edit || outcome.kind !== "refused" || outcome.refusal.cause === "client") return undefined;
  const attempt = plainerAttempts(first.plan).find(({ kind }) => kind === "original");
  if (!attempt) return undefined;
  const facts = stepFacts(first.plan, attempt);
  const refused = [{ attempt: first.attempt, refusal: outcome.refusal }];
  request.steps.push({ ...first, edit: undefined, attempt, facts, refused });
  request.trace.sending(facts);
  return { effort: facts.effort, dropsSummaries: first.edit.summaries === "asked" };
}

async function resend(sent: Request, settings: PlainSettings, signal: AbortSignal): Promise<Response> {
  const headers = new Headers(sent.headers);
  const json = decompress(Buffer.from(await sent.clone().arrayBuffer()), headers);
  const betas = withoutEffortBeta(headers.get("anthropic-beta") ?? "");
  for (const name of [...BODY_HEADERS, "anthropic-beta"]) headers.delete(name);
  if (betas) headers.set("anthropic-beta", betas);
  const body = withoutUpdates(json.toString(), settings);
  return fetch(sent.url, { method: "POST", headers, body, signal, redirect: sent.redirect });
}
