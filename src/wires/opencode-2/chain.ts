import { digest } from "../../routing/digest.ts";
import { type Item, MODELS_DEFAULT } from "../../routing/read/conversation.ts";
import type { Fields } from "../../values.ts";
import type { Dialect } from "./dialects.ts";
import { describe, type Message } from "./messages.ts";

export interface Chained {
  readonly seed: string;
  /** `bytes` is the size of the history up to there. */
  readonly messages: readonly (Item & Message & { readonly bytes: number })[];
}

/**
 * Hashes leave out message ids, which a fork renews. The host builds its messages anew for every step, but
 * comparing them with the last step's is far cheaper than serialising and hashing them again.
 */
export function chain(
  seed: string,
  dialect: Dialect,
  given: readonly Message[],
  last: Chained | undefined,
): Chained {
  const messages = given.map(({ role, content }) => ({ role, content: dialect.identity(content) }));
  const known = last?.seed === seed ? last : undefined;
  const changed = messages.findIndex((message, index) => !isSame(message, known?.messages[index]));
  const chained = known?.messages.slice(0, changed === -1 ? messages.length : changed) ?? [];
  for (const message of messages.slice(chained.length)) {
    const json = JSON.stringify([message.role, message.content]);
    const before = chained.at(-1);
    // A copy, since later hooks may edit the host's objects in place.
    const [role, content] = JSON.parse(json) as [string, Fields[]];
    const hash = digest(before?.hash ?? seed, json);
    chained.push({
      ...describe(message, dialect.defaultEffort ?? MODELS_DEFAULT),
      hash,
      role,
      content,
      bytes: (before?.bytes ?? 0) + 2 * json.length,
    });
  }
  return { seed, messages: chained };
}

function isSame(message: Message, known: Message | undefined): boolean {
  return message.role === known?.role && equalAsJson(message.content, known.content);
}

/** Whether `value` would serialise to the data in `json`, in any order of keys. */
function equalAsJson(value: unknown, json: unknown): boolean {
  if (typeof value !== "object" || value === null || typeof json !== "object" || json === null)
    return value === json;
  if ("toJSON" in value && typeof value.toJSON === "function") return equalAsJson(value.toJSON(), json);
  const keys = Object.keys(value).filter((key) => (value as Fields)[key] !== undefined);
  return (
    keys.length === Object.keys(json).length &&
    keys.every((key) => equalAsJson((value as Fields)[key], (json as Fields)[key]))
  );
}
