import { LRUCache } from "lru-cache";
import { excerpt, type FindSecrets } from "./excerpt.ts";
import { type Symptom, symptomIn } from "./failure.ts";
import type { Conversation, Event } from "./wire.ts";

/** An event that is fit to leave the machine: short, and with its secrets masked. */
export type Glance = Event & { readonly symptom?: Symptom | undefined };

/** The glances of one item. */
export type GlanceAt = (conversation: Conversation, index: number) => readonly Glance[];

export const MAX_CHARS: Record<Event["type"], number> = {
  prompt: 2400,
  progress: 800,
  call: 240,
  result: 700,
};
const MAX_NAME_CHARS = 80;
const REMEMBERED_BYTES = 4 << 20;

/** Remembers its results, because each item is evidence for several steps in a row. */
export function createGlances(findSecrets: FindSecrets): GlanceAt {
  const remembered = new LRUCache<string, readonly Glance[]>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (glances) => glances.reduce((sum, { text }) => sum + 2 * text.length + 200, 100),
  });

  function glance(event: Event): Glance {
    const text = excerpt(event.text, MAX_CHARS[event.type], findSecrets);
    if (event.type === "call")
      return { ...event, text, name: excerpt(event.name, MAX_NAME_CHARS, findSecrets) };
    if (event.type === "result")
      return { ...event, text, symptom: event.failed ? "tool" : symptomIn(event.text) };
    return { ...event, text };
  }

  return (conversation, index) => {
    const key = conversation.items[index]?.hash ?? "";
    const known = remembered.get(key);
    if (known) return known;
    const glances = conversation.events(index).map(glance);
    remembered.set(key, glances);
    return glances;
  };
}
