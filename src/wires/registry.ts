import type { HttpWire } from "./http-wire.ts";
import { createMessagesWire } from "./messages/index.ts";
import { createResponsesWire } from "./responses/index.ts";

/** The wires that travel over HTTP, by the last part of their path. */
export function createHttpWires(host: "proxy" | "plugin"): ReadonlyMap<string, HttpWire> {
  return new Map([
    ["responses", createResponsesWire()],
    // In the plugin, a changed request-level effort comes from a variant, which is a pin and not a new base.
    ["messages", createMessagesWire(host === "proxy" ? "always" : "first")],
  ]);
}
