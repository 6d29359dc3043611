import { LRUCache } from "lru-cache";
import type { Conversation, Event } from "../conversation.ts";
import { type Symptom, symptomIn } from "./detect-failure.ts";
import type { Redactor } from "./redactor.ts";

/** An event that is fit to leave the machine: short, and with its secrets masked. */
export type EventExcerpt = Event & {
  readonly symptom?: Symptom | undefined;
  /** Of a call: its output shows a credentials file. */
  readonly showsCredentials?: boolean;
};

/** The excerpts of one item. */
export type ExcerptsAt = (conversation: Conversation, index: number) => readonly EventExcerpt[];

export const MAX_CHARS: Record<Event["type"], number> = {
  prompt: 2400,
  progress: 800,
  call: 240,
  result: 700,
};
const MAX_NAME_CHARS = 80;
const REMEMBERED_BYTES = 4 << 20;

/** Remembers its results, because each item is evidence for several steps in a row. */
export function createEventExcerpts(redactor: Redactor): ExcerptsAt {
  const remembered = new LRUCache<string, readonly EventExcerpt[]>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (excerpts) => excerpts.reduce((sum, { text }) => sum + 2 * text.length + 200, 100),
  });

  function excerpted(event: Event): EventExcerpt {
    if (event.type === "call") {
      const name = redactor.excerpt(event.name, MAX_NAME_CHARS);
      return { ...event, ...redactor.excerptCall(event.text, MAX_CHARS.call), name };
    }
    const text = redactor.excerpt(event.text, MAX_CHARS[event.type]);
    if (event.type === "result")
      return { ...event, text, symptom: event.failed ? "tool" : symptomIn(event.text) };
    return { ...event, text };
  }

  return (conversation, index) => {
    const key = conversation.items[index]?.hash ?? "";
    const known = remembered.get(key);
    if (known) return known;
    const excerpts = conversation.events(index).map(excerpted);
    remembered.set(key, excerpts);
    return excerpts;
  };
}
