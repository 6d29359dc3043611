import type { HostRequest } from "../resolve-request.ts";

/** What `chat.headers` knows about a request and the wire does not show. It travels in a header. */
export interface Tags extends HostRequest {
  /** The plugin instance that tagged it, of which a process has one for each project. */
  readonly instance?: string;
}

export const TAG_HEADER = "x-jev-tags";

export function tagHeaders(tags: Tags): Record<string, string> {
  // A header takes only Latin-1, and users name their models freely.
  return { [TAG_HEADER]: encodeURIComponent(JSON.stringify(tags)) };
}

/** Reads the tags, and removes every header of ours. */
export function takeTags(headers: Headers): Tags | undefined {
  const tags = headers.get(TAG_HEADER);
  for (const name of [...headers.keys()]) if (name.startsWith("x-jev-")) headers.delete(name);
  return tags ? (JSON.parse(decodeURIComponent(tags)) as Tags) : undefined;
}
