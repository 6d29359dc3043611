import type { QuotaWindow } from "../routing/decide/quota.ts";
import { array, fields } from "../values.ts";
import type { DecisionRecord, ModelRecord } from "./record.ts";

/** A line as any version may have written it. What is missing or of the wrong type is `null`. */
export type LogEntry = ReturnType<typeof toEntry>;

type UncheckedRecord = Partial<Record<keyof DecisionRecord | keyof ModelRecord, unknown>>;

/** `other` is a valid line about something else, such as the proxy's start. */
export type LogLine = LogEntry | "damaged" | "other";

/** A record is under a thousand characters. Without a limit, a file with no line breaks would fill memory. */
export const MAX_LINE = 65_536;
const MAX_LABEL = 128;

export interface LogParser {
  /** Takes text that may begin or end in the middle of a line. */
  write(chunk: string): void;
  /** Visits a last line that has no line break. */
  end(): void;
}

/** Calls `visit` for each line that is not blank. An async iterator would cost a promise for every line. */
export function createLogParser(visit: (line: LogLine) => void): LogParser {
  let unfinished = "";

  function visitText(text: string): void {
    // Trimming also drops a byte order mark.
    const line = text.trim();
    if (text.length > MAX_LINE) visit("damaged");
    else if (line) visit(parse(line));
  }

  return {
    write(chunk) {
      const lines = chunk.replaceAll("\r", "\n").split("\n");
      lines[0] = unfinished + lines[0];
      // One character past the limit is enough to remember that the line is too long.
      unfinished = (lines.pop() ?? "").slice(0, MAX_LINE + 1);
      for (const line of lines) visitText(line);
    },
    end() {
      visitText(unfinished);
      unfinished = "";
    },
  };
}

/** Reads a whole log. */
export async function readLines(
  chunks: AsyncIterable<string> | Iterable<string>,
  visit: (line: LogLine) => void,
): Promise<void> {
  const parser = createLogParser(visit);
  for await (const chunk of chunks) parser.write(chunk);
  parser.end();
}

function parse(line: string): LogLine {
  // Spares a file that is not a log the cost of an exception for every line.
  if (!line.startsWith("{") || !line.endsWith("}")) return "damaged";
  let record: UncheckedRecord;
  try {
    record = JSON.parse(line);
  } catch {
    return "damaged";
  }
  // Any other field may be missing, and so may this one: only a decision has a request id.
  const event = record.event || ("request_id" in record && "JevDecision");
  return event === "JevDecision" || event === "JevModelDecision" ? toEntry(event, record) : "other";
}

/** A report holds every entry, and one literal takes a sixth less memory than the parsed line filled in. */
function toEntry(event: (DecisionRecord | ModelRecord)["event"], record: UncheckedRecord) {
  const time = typeof record.ts === "string" ? Date.parse(record.ts) : Number.NaN;
  return {
    event,
    /** `ts`, in milliseconds since the epoch. */
    time: Number.isNaN(time) ? null : time,
    session: label(record.session),
    turn_id: label(record.turn_id),
    kind: label(record.kind),
    model: label(record.model),
    effort: label(record.effort),
    previous_effort: label(record.previous_effort),
    source: label(record.source),
    reason: label(record.reason),
    verdict: label(record.verdict),
    fallback: label(record.fallback),
    jev_error_category: label(record.jev_error_category),
    lineage_status: label(record.lineage_status),
    outcome: label(record.outcome),
    trigger: label(record.trigger),
    own_effort: label(record.own_effort),
    agent: label(record.agent),
    parent_session: label(record.parent_session),
    arm: label(record.arm),
    compare_with: label(record.compare_with),
    compared_turn: label(record.compared_turn),
    service_tier: label(record.service_tier),
    tier: label(record.tier),
    jev_latency_ms: amount(record.jev_latency_ms),
    waited_ms: amount(record.waited_ms),
    duration_ms: amount(record.duration_ms),
    input_tokens: amount(record.input_tokens),
    cached_input_tokens: amount(record.cached_input_tokens),
    cache_write_tokens: amount(record.cache_write_tokens),
    cache_write_long_tokens: amount(record.cache_write_long_tokens),
    output_tokens: amount(record.output_tokens),
    reasoning_tokens: amount(record.reasoning_tokens),
    host_cost_usd: amount(record.host_cost_usd),
    sends: amount(record.sends),
    quota: quota(record.quota),
  };
}

function label(value: unknown): string | null {
  if (typeof value !== "string" || value === "") return null;
  // Copied, because a slice would keep the whole of a long string alive.
  return value.length > MAX_LABEL ? Array.from(value.slice(0, MAX_LABEL)).join("") : value;
}

function amount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

function quota(value: unknown): readonly QuotaWindow[] | null {
  const windows = array(value);
  const isValid = windows.every((each): each is QuotaWindow => {
    const { window_minutes: minutes, used_percent: used, resets_at: reset } = fields(each);
    return Boolean(amount(minutes)) && amount(used) !== null && (reset === null || typeof reset === "string");
  });
  return isValid && windows.length > 0 ? windows : null;
}

/** A request is a step of its conversation unless its line says otherwise. */
export function isStep({ kind }: LogEntry): boolean {
  return kind === "step" || kind === null;
}
