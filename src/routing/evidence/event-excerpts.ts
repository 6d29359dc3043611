import type { Event } from "../conversation.ts";
import type { Redactor } from "./redactor.ts";

/** An event that is fit to leave the machine: short, and with its secrets masked. */
export type EventExcerpt = Event & {
  /** Of a call: its output shows a credentials file. */
  readonly showsCredentials?: boolean;
};

export const MAX_CHARS: Record<Event["type"], number> = {
  prompt: 2400,
  progress: 800,
  call: 240,
  result: 700,
};
const MAX_NAME_CHARS = 80;

export function excerptEvent(event: Event, redactor: Redactor): EventExcerpt {
  if (event.type !== "call") return { ...event, text: redactor.excerpt(event.text, MAX_CHARS[event.type]) };
  const name = redactor.excerpt(event.name, MAX_NAME_CHARS);
  return { ...event, ...redactor.excerptCall(event.text, MAX_CHARS.call), name };
}
