import { modelOf } from "../../catalogue/models.ts";
import type { RequestContext } from "../../log/to-record.ts";
import type { Call } from "../../routing/call.ts";
import type { Notices } from "../../routing/notices.ts";
import { type Fields, parseFields, string } from "../../values.ts";

const SESSION_HEADERS = [
  "x-jev-session-id",
  "x-claude-code-session-id",
  "session-id",
  "session_id",
  "x-opencode-session-id",
  "x-session-id",
  "x-session-affinity",
];

const PARENT_HEADERS = ["x-opencode-parent-session-id", "x-parent-session-id"];

/** Subagents of Codex and Claude Code share their parent's session id, and differ in these. */
const AGENT_HEADERS = ["thread-id", "x-claude-code-agent-id"];

/** What Claude Code and Codex call a request of an agent that works on the user's task. */
const STEP_KINDS = ["main", "subagent", "workflow", "turn"];
/** Codex does its own jobs as turns of further threads. Any program that drives it may name a source, too. */
const CODEX_SIDE_THREAD = /^(?:guardian|memory_|thread_title$|system$)/;

/** What a client's headers say about its request. */
export function describeRequest(
  headers: Headers,
): RequestContext & Pick<Call, "intent" | "conversationId" | "parentId"> {
  const first = (names: readonly string[]): string | undefined =>
    names.map((name) => headers.get(name)).find(Boolean) ?? undefined;
  const metadata = headers.get("x-codex-turn-metadata");
  const codex = metadata ? parseFields(metadata) : undefined;
  const session = first(SESSION_HEADERS);
  const idOf = (agent: string | null | undefined): string | undefined =>
    session && [session, agent].join(" ").trim();
  const parentSession = first(PARENT_HEADERS);
  const parentThread = headers.get("x-codex-parent-thread-id");
  const sharesSession = parentThread !== null || headers.has("x-claude-code-agent-id");
  return {
    session,
    parentSession,
    agent: sharesSession || parentSession ? "subagent" : undefined,
    parentId: sharesSession ? idOf(parentThread) : parentSession,
    turn: first(["x-jev-turn-id", "x-claude-code-prompt-id"]) ?? string(codex?.turn_id),
    conversationId: idOf(first(AGENT_HEADERS)),
    intent: { kind: isSideCall(headers, codex) ? "side" : "route" },
  };
}

/** A title, summary, approval or the like. A kind that we do not know is left alone as one too. */
function isSideCall(headers: Headers, codex: Fields | undefined): boolean {
  const kind = headers.get("x-claude-code-request-class") ?? string(codex?.request_kind) ?? "main";
  return !STEP_KINDS.includes(kind) || CODEX_SIDE_THREAD.test(string(codex?.thread_source) ?? "");
}

/** Only OpenRouter takes updates on Chat Completions, which some frameworks use by default. */
export function noteChatCompletions({ pathname }: URL, body: unknown, notices: Notices): void {
  if (!pathname.endsWith("/chat/completions") || !(typeof body === "string" || Buffer.isBuffer(body))) return;
  const at = body.indexOf('"model"');
  const model = modelOf(/^"model"\s*:\s*"([^"]+)"/.exec(String(body.slice(at, at + 200)))?.[1] ?? "");
  if (!model) return;
  notices.raise(
    `chat completions ${model.id}`,
    `${model.id} is not routed, because it is called through Chat Completions, which carries no effort updates there. Use the Responses API for GPT (in LangChain, useResponsesApi: true), or Messages for Claude.`,
  );
}
