import { LRUCache } from "lru-cache";
import type { Conversation, Event } from "../read/conversation.ts";

/** What has been made of the events of one item. */
export type EventsAt<Made> = (conversation: Conversation, index: number) => readonly Made[];

const REMEMBERED_BYTES = 4 << 20;
const BYTES_PER_EVENT = 200;

/** Applies `make` once to each event, because an item is evidence for several steps in a row. */
export function rememberItems<
  Made extends { readonly id?: string; readonly text?: string; readonly type: string },
>(make: (event: Event) => Made): EventsAt<Made> {
  const remembered = new LRUCache<string, readonly Made[]>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (events) =>
      events.reduce(
        (sum, { id = "", text = "" }) => sum + 2 * (id.length + text.length) + BYTES_PER_EVENT,
        100,
      ),
  });
  return (conversation, index) => {
    const key = conversation.items[index]?.hash ?? "";
    // Steps move forward, so the oldest entries are the ones to go, and a use need not renew one.
    const known = remembered.peek(key);
    if (known) return known;
    const made = conversation.events(index).map(make);
    remembered.set(key, made);
    return made;
  };
}
