import type { Origin } from "../../../log/trace.ts";
import { fields } from "../../../values.ts";
import type { Choice } from "../choice.ts";

/** What `chat.headers` knows about a request and the wire does not show. */
export interface Tags extends Origin, Choice {
  /** The plugin instance that tagged it, of which a process has one for each project. */
  readonly instance?: string;
}

export const TAG_HEADER = "x-jev-tags";

export function tagHeaders(tags: Tags): Record<string, string> {
  return { [TAG_HEADER]: JSON.stringify(tags) };
}

/** Reads the tags, and removes every header of ours. */
export function takeTags(headers: Headers): Tags {
  const tags = fields(JSON.parse(headers.get(TAG_HEADER) ?? "{}"));
  for (const name of [...headers.keys()]) if (name.startsWith("x-jev-")) headers.delete(name);
  return tags;
}
