import type { IncomingHttpHeaders } from "node:http";
import type { Origin } from "../../log/trace.ts";
import { parseFields, string } from "../../values.ts";

export type HeaderMap = Record<string, string | string[]>;

const HOP_BY_HOP: ReadonlySet<string> = new Set([
  "connection",
  "expect",
  "host",
  "http2-settings",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
]);

/** The headers that are meant for the other end, and not for this hop or for the router. */
export function endToEnd(headers: IncomingHttpHeaders): HeaderMap {
  const named = String(headers.connection)
    .toLowerCase()
    .split(/\s*,\s*/);
  const kept: HeaderMap = {};
  for (const [name, value] of Object.entries(headers)) {
    if (value === undefined || HOP_BY_HOP.has(name) || named.includes(name) || name.startsWith("x-jev-"))
      continue;
    kept[name] = value;
  }
  return kept;
}

const SESSION_HEADERS = [
  "x-jev-session-id",
  "x-claude-code-session-id",
  "session-id",
  "session_id",
  "x-opencode-session-id",
  "x-session-id",
  "x-session-affinity",
];

/** What a client's headers say about its request. */
export function describeCall(headers: IncomingHttpHeaders): Origin {
  const metadata = string(headers["x-codex-turn-metadata"]);
  const codex = metadata ? parseFields(metadata) : undefined;
  return {
    session: string(SESSION_HEADERS.map((name) => headers[name]).find(Boolean)),
    turn: string(headers["x-jev-turn-id"] ?? headers["x-claude-code-prompt-id"] ?? codex?.turn_id),
    side:
      codex?.request_kind === "compaction" ||
      /^(?:compaction|auxiliary)$/.test(String(headers["x-claude-code-request-class"])),
  };
}
