import { modelOf } from "../../catalogue/models.ts";
import { KEY_HEADERS, withoutScheme } from "../../catalogue/providers.ts";
import { RejectedRequestError } from "../../errors.ts";
import type { RequestContext } from "../../log/to-record.ts";
import type { Call, Intent } from "../../routing/call.ts";
import { type EffortBounds, effortsWithin } from "../../routing/decide/which-effort.ts";
import { clamp, EFFORTS, type Effort, isEffort, rank } from "../../routing/effort.ts";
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

/** The keys that a request carries. Some clients send two. */
export function credentialsIn(headers: Headers): string[] {
  return KEY_HEADERS.flatMap((name) => withoutScheme(headers.get(name)) || []);
}

/** Applies a request's `x-jev-effort`, `x-jev-min-effort` and `x-jev-max-effort`, within the operator's bounds. */
export function steer(
  headers: Headers,
  intent: Intent,
  bounds: EffortBounds,
): Pick<Call, "intent" | "bounds" | "steered"> {
  const effort = effortIn(headers, "x-jev-effort");
  const min = effortIn(headers, "x-jev-min-effort");
  const max = effortIn(headers, "x-jev-max-effort");
  if (min && max && rank(min) > rank(max))
    throw new RejectedRequestError("invalid_header", "x-jev-min-effort must not be above x-jev-max-effort.");

  const allowed = effortsWithin(bounds);
  return {
    intent: effort && intent.kind === "route" ? { kind: "pin", effort: clamp(effort, allowed) } : intent,
    bounds: { min: min ? clamp(min, allowed) : bounds.min, max: max ? clamp(max, allowed) : bounds.max },
    steered: Boolean(effort ?? min ?? max),
  };
}

function effortIn(headers: Headers, name: string): Effort | undefined {
  const value = headers.get(name)?.toLowerCase() || undefined;
  if (value === undefined || isEffort(value)) return value;
  throw new RejectedRequestError("invalid_header", `${name} must be one of ${EFFORTS.join(", ")}.`);
}
