import { setTimeout as sleep } from "node:timers/promises";
import type { Plugin } from "@opencode/plugin";
import type { HostEvent } from "./open-requests.ts";

const RESUBSCRIBE_MS = 1000;

/** Hands over the host's events until `stopped` aborts. Without them no turn would be seen to end, so it resubscribes. */
export async function followEvents(
  events: Plugin.Context["event"],
  stopped: AbortSignal,
  onEvent: (event: HostEvent) => void,
): Promise<void> {
  while (!stopped.aborted) {
    try {
      for await (const event of events.subscribe({ signal: stopped })) onEvent(event as HostEvent);
    } catch {
      // A stream that breaks is treated like one that ends.
    }
    await sleep(RESUBSCRIBE_MS, undefined, { ref: false });
  }
}
