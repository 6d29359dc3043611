import { LRUCache } from "lru-cache";
import type { ModelFamily } from "../../catalogue/families.ts";
import { digest } from "../../routing/digest.ts";
import { type Conversation, type Edit, unroutable, type Wire } from "../../routing/read/conversation.ts";
import { type Fields, fields, string } from "../../values.ts";
import { type Chained, chain } from "./chain.ts";
import { DIALECTS } from "./dialects.ts";
import { events, isReasoning, type Message, marker, markerIn, withoutReasoning } from "./messages.ts";

/** A request as the host is about to build it. */
export interface Draft {
  /** Names requests that tend to extend one another. It affects only speed. */
  readonly stream: string;
  readonly provider: string;
  readonly family: ModelFamily;
  /** The id that goes on the wire. */
  readonly model: string;
  /** The catalogue's id for it, in case that one says nothing. */
  readonly knownAs?: string;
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
      const { stream, provider, family, messages } = draft;
      const dialect = DIALECTS[family.name];
      const model = family.model(draft.knownAs ?? draft.model);
      const thinking = fields(draft.settings.thinking).type;
      if (!model) return unroutable(draft.model, "unsupported_model");
      if (thinking === "disabled" && !messages.some(({ content }) => content.some(isReasoning)))
        return unroutable(model.id, "thinking_mode");

      const chained = chain(
        digest(dialect.seed(provider, draft.model)),
        dialect,
        messages,
        recent.get(stream),
      );
      recent.set(stream, chained);
      const conversation: Conversation<Revision> = {
        ...dialect.rules(chained.messages),
        model,
        modelName: draft.model,
        purpose:
          thinking === "between_tools" ? { kind: "unroutable", reason: "thinking_mode" } : { kind: "step" },
        history: { kind: "request" },
        items: chained.messages,
        requestEffort: requestEffortIn(draft),
        lacksSummaries: dialect.lacksSummaries(draft.settings),
        events: (index) => messages.slice(index, index + 1).flatMap(events),
        write(edit) {
          const revised = revise(messages, family, edit);
          const asks = edit.summaries === "asked";
          return asks ? { ...revised, options: { ...family.summaryOptions, ...revised.options } } : revised;
        },
      };
      if (thinking !== "disabled") return conversation;
      // With thinking off the host leaves out every marker, and does not ask Claude to drop thinking.
      return {
        ...conversation,
        purpose: { kind: "unroutable", reason: "thinking_mode" },
        canDropThinking: true,
        write: ({ dropsThinking }) => ({
          messages: dropsThinking ? withoutReasoning(messages) : [...messages],
          options: {},
        }),
      };
    },
  };
}

/** The request-level effort that the host would send: its first marker's `previous`, else the option. */
function requestEffortIn({ family, messages, settings }: Draft): string | undefined {
  const first = messages.map(markerIn).find((each) => each !== undefined);
  return string(first ? first.previous : settings[family.effortOption]);
}

function revise(messages: readonly Message[], family: ModelFamily, { base, updates }: Edit): Revision {
  const ours = new Map(updates.map(({ at, effort }) => [at, effort]));
  const revised: Message[] = [];
  let effort = base || undefined;
  const addMarker = (next: string | undefined): void => {
    revised.push(marker(next, effort));
    effort = next;
  };
  for (const [index, message] of messages.entries()) {
    if (ours.has(index)) addMarker(ours.get(index));
    // The host's markers are written anew, since the first one's `previous` becomes the request-level effort.
    const theirs = markerIn(message);
    if (theirs) addMarker(string(theirs.effort) ?? DIALECTS[family.name].defaultEffort);
    else revised.push(message);
  }
  if (ours.has(messages.length)) addMarker(ours.get(messages.length));
  return { messages: revised, options: { [family.effortOption]: effort } };
}
