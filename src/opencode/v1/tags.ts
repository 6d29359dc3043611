import { type Effort, isEffort } from "../../routing/effort.ts";

/** What `chat.headers` knows about a request and the wire does not show. */
export interface Tags {
  readonly session?: string | undefined;
  readonly turn?: string | undefined;
  readonly side?: boolean;
  readonly pin?: Effort | undefined;
}

export function tagHeaders({ session, turn, side, pin }: Tags): Record<string, string> {
  return {
    ...(session && { "x-jev-session-id": session }),
    ...(turn && { "x-jev-turn-id": turn }),
    ...(side && { "x-jev-kind": "side" }),
    ...(pin && { "x-jev-pin": pin }),
  };
}

/** Reads the tags, and removes every header of ours. */
export function takeTags(headers: Headers): Tags {
  const pin = headers.get("x-jev-pin");
  const tags = {
    session: headers.get("x-jev-session-id") ?? undefined,
    turn: headers.get("x-jev-turn-id") ?? undefined,
    side: headers.get("x-jev-kind") === "side",
    pin: isEffort(pin) ? pin : undefined,
  };
  for (const name of [...headers.keys()]) if (name.startsWith("x-jev-")) headers.delete(name);
  return tags;
}
