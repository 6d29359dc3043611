import { LRUCache } from "lru-cache";
import { digest } from "../../routing/digest.ts";
import type { Lineage } from "../../routing/lineage/store.ts";
import type { Wire } from "../../routing/wire.ts";
import { type Fields, string } from "../../values.ts";
import { underThinking } from "../messages/rules.ts";
import { type Chained, chain } from "./chain.ts";
import { type Family, familyOf } from "./families.ts";
import { events, type Message, marker, markerIn } from "./messages.ts";

/** A request as the host is about to build it. */
export interface Draft {
  /** Names requests that tend to extend one another. It affects only speed. */
  readonly stream: string;
  readonly provider: string;
  /** The id that goes on the wire. */
  readonly model: string;
  readonly messages: readonly Message[];
  /** The model's settings, under its variant's, under the request's options. */
  readonly settings: Fields;
}

export interface Revision {
  readonly messages: Message[];
  /** Unless the effort option equals the last marker's effort, the host drops every marker in silence. */
  readonly options: Fields;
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
      const { stream, provider, messages } = draft;
      const family = familyOf(provider);
      const model = family.model(draft.model);
      if (!model) return { model: draft.model, unroutable: "unsupported_model" };
      const chained = chain(digest(family.seed(provider, draft.model)), family, messages, recent.get(stream));
      recent.set(stream, chained);
      return underThinking(draft.settings.thinking, {
        ...family.rules(chained.messages),
        model,
        stated: statedIn(draft),
        items: chained.messages,
        detached: false,
        side: false,
        events: (index) => messages.slice(index, index + 1).flatMap(events),
        write: (lineage) => revise(messages, family, lineage),
      });
    },
  };
}

/** The request-level effort that the host would send: its first marker's `previous`, else the option. */
function statedIn({ provider, messages, settings }: Draft): string | undefined {
  const first = messages.map(markerIn).find((each) => each !== undefined);
  return string(first ? first.previous : settings[familyOf(provider).option]);
}

function revise(
  messages: readonly Message[],
  { option, defaultEffort }: Family,
  { base, updates }: Lineage,
): Revision {
  const ours = new Map(updates.map(({ at, effort }) => [at, effort]));
  const revised: Message[] = [];
  let effort = base || undefined;
  const state = (next: string | undefined): void => {
    revised.push(marker(next, effort));
    effort = next;
  };
  for (const [index, message] of messages.entries()) {
    if (ours.has(index)) state(ours.get(index));
    // The host's markers are written anew, since the first one's `previous` becomes the request-level effort.
    const theirs = markerIn(message);
    if (theirs) state(string(theirs.effort) ?? defaultEffort);
    else revised.push(message);
  }
  if (ours.has(messages.length)) state(ours.get(messages.length));
  return { messages: revised, options: { [option]: effort } };
}
