import { setTimeout as sleep } from "node:timers/promises";
import type { Trace } from "../../../log/trace.ts";
import { count, fields, string } from "../../../values.ts";
import type { Ending } from "../../../wires/http-wire.ts";

export interface HostEvent {
  readonly type: string;
  readonly created: number;
  readonly data?: unknown;
}

/** One request between its hook and its end. */
export interface Flight {
  readonly trace: Trace;
  readonly abort: AbortController;
  readonly startedAt: number;
}

/** Requests in flight, by session. A compaction may run beside a step, so each has its own lane. */
export interface Flights<T extends Flight> {
  start(session: string, lane: string, flight: T): Promise<void>;
  get(session: string, lane: string): T | undefined;
  end(session: string, lane: string, ending: Ending): void;
  /** Ends flights by the host's events. Its hooks show no reply and no interrupt. */
  see(event: HostEvent): void;
}

const EVENT_LAG_MS = 20;

/** The host counts cached and reasoning tokens apart, whereas the log includes them. */
function usageOf(tokens: unknown): Ending["usage"] {
  const { input, output, reasoning, cache } = fields(tokens);
  const { read, write } = fields(cache);
  const sum = (...parts: unknown[]): number =>
    parts.reduce<number>((total, part) => total + (count(part) ?? 0), 0);
  // It reports zeros when the upstream reported nothing.
  if (sum(input, read, write) === 0) return undefined;
  return {
    input_tokens: sum(input, read, write),
    cached_input_tokens: count(read),
    cache_write_tokens: count(write),
    output_tokens: sum(output, reasoning),
    reasoning_tokens: count(reasoning),
  };
}

export function createFlights<T extends Flight>(): Flights<T> {
  const flights = new Map<string, T>();

  function end(session: string, lane: string, ending: Ending): void {
    const flight = flights.get(`${session} ${lane}`);
    flights.delete(`${session} ${lane}`);
    flight?.trace.end(ending);
    flight?.abort.abort();
  }

  function see(event: HostEvent): void {
    const data = fields(event.data);
    const session = string(data.sessionID) ?? "";
    const usage = usageOf(data.tokens);
    // An event older than the flight belongs to the one before, and must not abort this one.
    const land = (lane: string, ending: Ending): void => {
      const startedAt = flights.get(`${session} ${lane}`)?.startedAt;
      if (startedAt !== undefined && startedAt < event.created) end(session, lane, ending);
    };
    const failure = fields(data.error).type === "aborted" ? "cancelled" : "failed";
    if (event.type === "session.step.ended") {
      const cut = data.finish === "length" || data.finish === "content-filter";
      land("primary", { outcome: cut ? "incomplete" : "completed", usage });
    } else if (event.type === "session.step.failed") land("primary", { outcome: failure, usage });
    else if (event.type === "session.compaction.ended") land("compaction", { outcome: "completed", usage });
    else if (event.type === "session.compaction.failed") land("compaction", { outcome: failure, usage });
    else if (event.type === "session.execution.interrupted" || event.type === "session.execution.failed") {
      const outcome = event.type === "session.execution.failed" ? "failed" : "cancelled";
      for (const lane of ["primary", "compaction"]) land(lane, { outcome });
    }
  }

  return {
    async start(session, lane, flight) {
      // Events are delivered apart from hooks, so the one that ends the last flight may still be queued.
      if (flights.has(`${session} ${lane}`)) await sleep(EVENT_LAG_MS);
      // The host starts another request in a lane only when the last one has come to nothing.
      end(session, lane, { outcome: "failed" });
      flights.set(`${session} ${lane}`, flight);
    },
    get: (session, lane) => flights.get(`${session} ${lane}`),
    end,
    see,
  };
}
