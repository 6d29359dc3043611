import { LRUCache } from "lru-cache";
import { digest } from "../../routing/digest.ts";
import { gptModel } from "../../routing/models.ts";
import type { Item, Update, Wire } from "../../routing/wire.ts";
import { keeps, slot } from "../placement.ts";
import { string } from "../values.ts";
import { type Chained, chain } from "./chain.ts";
import { events, type Message, marker, markerIn } from "./messages.ts";

/** A request as the host is about to build it. */
export interface Draft {
  /** Names requests that tend to extend one another. It affects only speed. */
  readonly stream: string;
  readonly provider: string;
  /** The id that goes on the wire. */
  readonly model: string;
  readonly messages: readonly Message[];
  /** The effort that the variant or the model's settings ask for. */
  readonly effort: string | undefined;
}

export interface Revision {
  readonly messages: Message[];
  /** The effort option. Unless it equals the last marker's effort, the host drops every marker in silence. */
  readonly effort: string | undefined;
}

const REMEMBERED_BYTES = 96 << 20;

/** OpenCode 2's own messages. The host writes the updates itself, on any transport and under any login. */
export function createOpenCode2Wire(): Wire<Draft, Revision> {
  const recent = new LRUCache<string, Chained>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: ({ messages }) => messages.at(-1)?.bytes ?? 1,
  });
  return {
    read(draft) {
      const model = gptModel(draft.model);
      if (!model) return { model: draft.model, unroutable: "unsupported_model" };
      const chained = chain(
        digest(`opencode-2 ${draft.provider}/${draft.model}`),
        draft.messages,
        recent.get(draft.stream),
      );
      recent.set(draft.stream, chained);
      const items = chained.messages;
      return {
        model,
        stated: statedIn(draft),
        items,
        detached: false,
        side: false,
        events: (index) => draft.messages.slice(index, index + 1).flatMap(events),
        keeps: ({ at }) => keeps(items, at),
        slot: (sent, updates) => slot(items, sent, updates),
        write: (base, updates) => revise(draft.messages, items, base, updates),
      };
    },
  };
}

/** The request-level effort that the host would send: its first marker's `previous`, else the option. */
export function statedIn({ messages, effort }: Pick<Draft, "messages" | "effort">): string | undefined {
  const markers = messages.map(markerIn).filter((each) => each !== undefined);
  return markers.length > 0 ? string(markers[0]?.previous) : effort;
}

function revise(
  messages: readonly Message[],
  items: readonly Item[],
  base: string,
  updates: readonly Update[],
): Revision {
  const ours = new Map(updates.map(({ at, effort }) => [at, effort]));
  const revised: Message[] = [];
  let effort = base || undefined;
  const state = (next: string | undefined): void => {
    if (next === undefined) return;
    revised.push(marker(next, effort));
    effort = next;
  };
  // The host's markers are written anew, since the first one's `previous` becomes the request-level effort.
  for (const [index, message] of messages.entries()) {
    state(ours.get(index));
    if (items[index]?.kind === "update") state(items[index].effort);
    else revised.push(message);
  }
  state(ours.get(messages.length));
  return { messages: revised, effort };
}
