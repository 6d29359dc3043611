import { failOpen } from "../../../routing/plan.ts";
import type { Step } from "../../../routing/step.ts";
import { fields } from "../../../values.ts";
import { type Family, familyOf } from "../../../wires/opencode-2/families.ts";
import { createOpenCode2Wire, type Revision } from "../../../wires/opencode-2/index.ts";
import type { Message } from "../../../wires/opencode-2/messages.ts";
import { mayBeLost, noteFixedEffort, noteLostThinking, noteRetraction } from "../../fetch/objections.ts";
import { choiceOf } from "../choice.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Runtime } from "../runtime.ts";
import type { Catalogue } from "./catalogue.ts";
import type { Listed } from "./models.ts";
import { createFlights, type Flight } from "./open-requests.ts";

/** What the host's `context`, `compaction`, `generate` and `title` hooks have in common. */
export interface RequestEvent {
  readonly sessionID: string;
  readonly model: { readonly providerID: string; readonly id: string; readonly variant?: string | undefined };
  messages: readonly unknown[];
  readonly options: Record<string, unknown>;
}

export type Lane = "primary" | "compaction" | "generate" | "title";

interface Routed extends Flight {
  /** The provider and model, which is as much as the host shows of the upstream. */
  readonly path: string;
  readonly family: Family;
  /** This is the one resend that a step gets. */
  readonly resent: boolean;
  step?: Step<Revision>;
  mayBeLost?: boolean;
}

export interface Requests {
  /** Routes the request that the host is about to build, by editing `event`. */
  revise(event: RequestEvent, lane: Lane): Promise<void>;
  /** Ends a failed attempt, and tells whether to make another because an update was to blame. */
  failed(session: string, error: unknown): Promise<boolean>;
  readonly flights: ReturnType<typeof createFlights<Routed>>;
}

/** The host drops markers in silence in these cases, and would change the request-level effort instead. */
function dropsMarkers(
  { compatibility, body }: Listed,
  family: Family,
  settings: Record<string, unknown>,
): boolean {
  return (
    fields(body?.reasoning).mode === "pro" ||
    compatibility?.supportsEffortUpdates === false ||
    family.dropsMarkers(settings)
  );
}

export function createRequests(
  { engine, statusPublisher, notes, auto }: Runtime,
  catalogue: Catalogue,
): Requests {
  const wire = createOpenCode2Wire();
  const flights = createFlights<Routed>();
  const takesNoUpdates = new Set<string>();
  const resending = new Set<string>();

  async function revise(event: RequestEvent, lane: Lane): Promise<void> {
    const { sessionID: session, options } = event;
    const { providerID: provider, id, variant } = event.model;
    const side = lane !== "primary";
    const listed = catalogue.model(provider, id);
    if (!listed) return side ? undefined : statusPublisher.unrouted(session);

    const family = familyOf(provider);
    const variantSettings = listed.variants.find((each) => each.id === variant)?.settings;
    const settings = { ...listed.settings, ...variantSettings, ...options };
    const choice = choiceOf(
      provider,
      variant,
      (provider === PROVIDER_ID ? variantSettings : settings)?.[family.option],
    );
    const messages = event.messages as Message[];
    const draft = {
      stream: `${session} ${lane === "title"}`,
      provider,
      model: listed.modelID ?? id,
      messages,
      settings,
    };
    const path = `${provider}/${id}`;
    const fixed = dropsMarkers(listed, family, settings) || takesNoUpdates.has(path);

    const turn = messages.findLast((message) => message.role === "user" && message.metadata)?.id;
    const flight: Routed = {
      path,
      family,
      resent: !side && resending.delete(session),
      abort: new AbortController(),
      startedAt: Date.now(),
      trace: engine.tracer.start({ session, turn, side }),
    };
    const { signal } = flight.abort;
    await flights.start(session, lane, flight);
    // Nothing would tell how it ends.
    if (lane === "generate" && provider !== PROVIDER_ID) flight.trace.drop();
    try {
      const call = {
        ...choice,
        signal,
        side,
        fixed,
        foreseen: side ? undefined : auto.foreseen(session, turn),
        seen: await notes.read(session),
      };
      const { read, step } = await failOpen(engine.notices, call, async () => {
        const read = wire.read(draft);
        return { read, step: await engine.route(read, call) };
      });
      if (!step) {
        flight.trace.drop(read);
        return flights.end(session, lane, { outcome: "completed" });
      }
      flight.step = step;
      flight.mayBeLost = mayBeLost(step, call);
      flight.trace.note(
        flight.resent && !fixed ? { ...step, source: "held", reason: "update_refused" } : step,
      );
      if (fixed && !side && !choice.unchosen) noteFixedEffort(engine.notices, path, draft.model, step.effort);
      if (!step.body) return;
      event.messages = step.body.messages;
      Object.assign(options, step.body.options);
    } catch (error) {
      flight.trace.fail(error, signal);
      throw error;
    }
  }

  async function failed(session: string, error: unknown): Promise<boolean> {
    const flight = flights.get(session, "primary");
    flights.end(session, "primary", { outcome: "failed" });
    const { status, message } = fields(error);
    if (!flight?.step || flight.resent || status !== 400) return false;
    const { updates, relent } = flight.step;
    const objection = flight.family.readObjection({ message: String(message) }, updates?.indexes ?? []);
    // The host itself has Claude drop mismatched thinking, so only refused updates are ours to mend.
    if (objection?.to === "history" && objection.abandon && (await relent?.(true)))
      noteLostThinking(engine.notices, session);
    else if (objection?.to === "all" && updates) takesNoUpdates.add(flight.path);
    else if (objection?.to === "one" && (await updates?.retract(undefined))) noteRetraction(engine.notices);
    else return false;
    resending.add(session);
    return true;
  }

  return { revise, failed, flights };
}
