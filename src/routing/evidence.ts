import { LRUCache } from "lru-cache";
import { excerpt, type FindSecrets } from "./excerpt.ts";
import { looksFailed } from "./failure.ts";
import { stepStart } from "./history.ts";
import type { Conversation, Event } from "./wire.ts";

export interface ToolCall {
  readonly name: string;
  readonly arguments: string;
  readonly output: string;
  readonly failed: boolean;
  /** Its result arrived in this step. */
  readonly latest: boolean;
}

/** All that a classifier sees of a step. What matters most comes first: some servers cut off the end. */
export interface Evidence {
  readonly model: string;
  readonly new_user_message: boolean;
  readonly failures: string;
  readonly user_request: string;
  readonly assistant_progress: string;
  /** Newest first. */
  readonly tool_calls: readonly ToolCall[];
}

/** What the host knows of a tool call's fate, which outranks any guess from its output. */
export type ToolFailed = (callId: string) => boolean | undefined;

export type Gather = (conversation: Conversation, toolFailed?: ToolFailed) => Evidence;

const MAX_CALLS = 8;
const MAX_CHARS: Record<Event["type"], number> = { prompt: 2400, progress: 800, call: 240, result: 700 };
const MAX_NAME_CHARS = 80;
/** How many items back to look for calls and progress. The user's request is sought at any distance. */
const REACH = 200;
const REMEMBERED_BYTES = 4 << 20;

export function createGather(findSecrets: FindSecrets): Gather {
  const remembered = new LRUCache<string, readonly Event[]>({
    maxSize: REMEMBERED_BYTES,
    sizeCalculation: (events) => events.reduce((sum, event) => sum + 2 * event.text.length + 200, 100),
  });

  function shorten(event: Event): Event {
    const text = excerpt(event.text, MAX_CHARS[event.type], findSecrets);
    if (event.type === "call")
      return { ...event, text, name: excerpt(event.name, MAX_NAME_CHARS, findSecrets) };
    if (event.type === "result") return { ...event, text, failed: event.failed || looksFailed(event.text) };
    return { ...event, text };
  }

  function* newestFirst(conversation: Conversation, wanted: () => boolean): Generator<[Event, number]> {
    const { items } = conversation;
    for (let index = items.length - 1; index >= 0; index--) {
      const item = items[index];
      if (!item || (item.kind !== "user" && !(wanted() && items.length - index <= REACH))) continue;
      let events = remembered.get(item.hash);
      if (!events) {
        events = conversation.events(index).map(shorten).reverse();
        remembered.set(item.hash, events);
      }
      for (const event of events) yield [event, index];
    }
  }

  return (conversation, toolFailed) => {
    const start = stepStart(conversation.items);
    const calls = new Map<string, { -readonly [K in keyof ToolCall]: ToolCall[K] }>();
    let unnamed = 0;
    let request: { text: string; isNew: boolean } | undefined;
    let progress: string | undefined;
    const wanted = (): boolean => progress === undefined || calls.size < MAX_CALLS || unnamed > 0;

    for (const [event, index] of newestFirst(conversation, wanted)) {
      if (event.type === "prompt") request ??= { text: event.text, isNew: index >= start };
      else if (event.type === "progress") progress ??= event.text;
      else if (event.type === "result") {
        const failed = toolFailed?.(event.id) ?? event.failed ?? false;
        const known = calls.get(event.id);
        if (known) known.failed ||= failed;
        // A failure in a wide batch of parallel calls must show, so it may take a ninth place.
        else if (calls.size < MAX_CALLS || (failed && index >= start && calls.size === MAX_CALLS)) {
          calls.set(event.id, {
            name: "",
            arguments: "",
            output: event.text,
            failed,
            latest: index >= start,
          });
          unnamed++;
        }
      } else if (event.type === "call") {
        const call = calls.get(event.id);
        if (call?.name !== "") continue;
        Object.assign(call, { name: event.name, arguments: event.text });
        unnamed--;
      }
      if (request && !wanted()) break;
    }

    const toolCalls = [...calls.values()];
    if (toolCalls.length > MAX_CALLS) toolCalls.splice(MAX_CALLS - 1, 1);
    return {
      model: conversation.model.id,
      new_user_message: request?.isNew ?? false,
      failures: summarise(toolCalls),
      user_request: request?.text ?? "",
      assistant_progress: progress ?? "",
      tool_calls: toolCalls,
    };
  };
}

/** Counted here, because classifiers count badly. */
function summarise(calls: readonly ToolCall[]): string {
  const failed = calls.filter((call) => call.failed);
  if (failed.length === 0) return "No recent tool call failed.";
  const latest = failed.some((call) => call.latest) ? "including the latest" : "but not the latest";
  return `${failed.length} of the last ${calls.length} tool calls failed, ${latest}.`;
}
