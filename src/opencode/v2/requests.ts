import { noteFixedEffort, noteRetraction } from "../../routing/notices.ts";
import type { Step } from "../../routing/step.ts";
import { readObjection as readClaudeObjection } from "../../wires/messages/reply.ts";
import { familyOf } from "../../wires/opencode-2/families.ts";
import { createOpenCode2Wire, type Revision, statedIn } from "../../wires/opencode-2/index.ts";
import type { Message } from "../../wires/opencode-2/messages.ts";
import { readObjection } from "../../wires/responses/reply.ts";
import { fields } from "../../wires/values.ts";
import { choiceOf } from "../choice.ts";
import { PROVIDER_ID } from "../names.ts";
import type { Runtime } from "../runtime.ts";
import type { Catalogue, Listed } from "./catalogue.ts";
import { createFlights, type Flight } from "./flights.ts";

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
  /** This is the one resend that a step gets. */
  readonly resent: boolean;
  step?: Step<Revision>;
  /** The store knows neither the history nor the session. */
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
  { providerID, compatibility, body }: Listed,
  settings: Record<string, unknown>,
): boolean {
  const pro = fields(body?.reasoning).mode === "pro" || settings.reasoningMode === "pro";
  return (
    pro ||
    compatibility?.supportsEffortUpdates === false ||
    (providerID !== "anthropic" && settings.contextManagement !== undefined)
  );
}

export function createRequests({ engine, board, notes, auto }: Runtime, catalogue: Catalogue): Requests {
  const wire = createOpenCode2Wire();
  const flights = createFlights<Routed>();
  const takesNoUpdates = new Set<string>();
  const resending = new Set<string>();

  async function revise(event: RequestEvent, lane: Lane): Promise<void> {
    const { sessionID: session, options } = event;
    const { providerID: provider, id, variant } = event.model;
    const side = lane !== "primary";
    const listed = catalogue.model(provider, id);
    if (!listed) return side ? undefined : board.unrouted(session);

    const variantSettings = listed.variants.find((each) => each.id === variant)?.settings;
    const settings = { ...listed.settings, ...variantSettings, ...options };
    const choice = choiceOf(
      provider,
      variant,
      (provider === PROVIDER_ID ? variantSettings : settings)?.[familyOf(provider).option],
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
    const fixed = dropsMarkers(listed, settings) || takesNoUpdates.has(path);

    const turn = messages.findLast((message) => message.role === "user" && message.metadata)?.id;
    const flight: Routed = {
      path,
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
      const note = await notes.read(session);
      const call = {
        ...choice,
        signal,
        side,
        fixed,
        foreseen: side ? undefined : auto.foreseen(session, turn),
        joinedAt: note.unroutedBase,
      };
      const step = await engine.route(wire.read(draft), call);
      if (!step) {
        flight.trace.drop(statedIn(draft));
        return flights.end(session, lane, { outcome: "completed" });
      }
      flight.step = step;
      flight.mayBeLost = step.status === "new" && Object.keys(note).length === 0;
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
    const updates = flight?.step?.updates;
    const read = flight?.path.startsWith("anthropic/") ? readClaudeObjection : readObjection;
    const objection =
      updates && fields(error).status === 400 ? read(fields(error), "", updates.indexes) : undefined;
    if (!flight || !updates || !objection || objection.to === "history" || flight.resent) return false;
    resending.add(session);
    if (objection.to === "all") takesNoUpdates.add(flight.path);
    else {
      noteRetraction(engine.notices);
      await updates.retract(undefined);
    }
    return true;
  }

  return { revise, failed, flights };
}
