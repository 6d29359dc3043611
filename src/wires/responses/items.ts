import { digest } from "../../routing/digest.ts";
import type { Event, Item } from "../../routing/read/conversation.ts";
import { type Fields, fields, string } from "../../values.ts";
import { markOf, progressEvents, promptEvents, texts } from "../text.ts";

export interface InputItem extends Omit<Item, "hash"> {
  readonly triggersCompaction?: boolean;
}

const isCall = (type: string): boolean => type.endsWith("_call");
const isResult = (type: string): boolean => type.endsWith("_call_output") || type === "tool_search_output";

export function describe(item: Fields): InputItem {
  // Messages may leave out their type.
  const type = string(item.type) ?? "message";
  if (type === "agent_message" || (type === "message" && item.role === "user"))
    return { kind: "user", speaks: "prompt" };
  if (type === "message")
    return item.role === "assistant" ? { kind: "model", speaks: "progress" } : { kind: "other" };
  if (type === "configuration_update") {
    const { effort, experimental } = fields(item.reasoning);
    const { persistent = effort == null ? undefined : false } = fields(experimental);
    return {
      kind: "update",
      effort: string(effort),
      persistent: persistent === undefined ? undefined : Boolean(persistent),
    };
  }
  if (type === "compaction") return { kind: "compaction", compactionId: compactionIdOf(item) };
  if (type === "compaction_trigger") return { kind: "other", triggersCompaction: true };
  if (isResult(type)) return { kind: "result" };
  const isReply = isCall(type) || type === "reasoning" || type === "item_reference";
  return isReply
    ? { kind: "model", mark: markOf(item.call_id ?? item.encrypted_content) }
    : { kind: "other" };
}

/** A client may leave out the item's own id when it sends it back. */
export function compactionIdOf(item: Fields): string {
  return digest(String(item.encrypted_content));
}

export function events(item: Fields): Event[] {
  const type = string(item.type) ?? "message";
  const id = string(item.call_id) ?? "";
  if (isResult(type)) return [{ type: "result", id, text: outputText(item.output), failed: failed(item) }];
  if (isCall(type)) {
    const text = string(item.arguments) ?? string(item.input) ?? shellCommand(item.action);
    return [{ type: "call", id, name: string(item.name) ?? type, text }];
  }
  if (type === "agent_message") {
    // Codex names its agents by paths. What a subagent reports back is no new task.
    if (string(item.author)?.startsWith(`${item.recipient}/`)) return [];
    return [{ type: "prompt", text: texts(item.content).join("\n") || "(a task from another agent)" }];
  }
  if (type !== "message") return [];
  if (item.role === "assistant") return progressEvents(item.content);
  return item.role === "user" ? promptEvents(item.content) : [];
}

/** The built-in shell tools report each command as `{stdout, stderr, outcome}`. */
function shellRuns(output: unknown): Fields[] {
  return Array.isArray(output) ? output.map(fields).filter((run) => "outcome" in run) : [];
}

function outputText(output: unknown): string {
  const streams = shellRuns(output).flatMap((run) => [...texts(run.stdout), ...texts(run.stderr)]);
  return [...texts(output), ...streams].join("\n");
}

function failed(item: Fields): boolean {
  return (
    item.status === "failed" || shellRuns(item.output).some((run) => fields(run.outcome).exit_code !== 0)
  );
}

function shellCommand(action: unknown): string {
  const { command, commands } = fields(action);
  return [command, commands].flat().flatMap(texts).join(" ");
}
