import type { DecisionRecord } from "./record.ts";

const TEXTS = [
  "session",
  "turn_id",
  "kind",
  "model",
  "effort",
  "previous_effort",
  "source",
  "reason",
  "verdict",
  "fallback",
  "jev_error_category",
  "lineage_status",
  "outcome",
  "trigger",
  "own_effort",
  "agent",
  "parent_session",
  "arm",
  "compare_with",
  "compared_turn",
] as const satisfies readonly (keyof DecisionRecord)[];

const AMOUNTS = [
  "jev_latency_ms",
  "waited_ms",
  "duration_ms",
  "input_tokens",
  "cached_input_tokens",
  "cache_write_tokens",
  "cache_write_long_tokens",
  "output_tokens",
  "reasoning_tokens",
  "host_cost_usd",
] as const satisfies readonly (keyof DecisionRecord)[];

/** A line as any version may have written it. What is missing or of the wrong type is `null`. */
export type LogEntry = Record<(typeof TEXTS)[number] | "tier", string | null> &
  Record<(typeof AMOUNTS)[number], number | null> & {
    event: "JevDecision" | "JevModelDecision";
    /** `ts`, in milliseconds since the epoch. */
    time: number | null;
  };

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
  let record: Record<string, unknown>;
  try {
    record = JSON.parse(line);
  } catch {
    return "damaged";
  }
  // Any other field may be missing, and so may this one: only a decision has a request id.
  if (!record.event && "request_id" in record) record.event = "JevDecision";
  if (record.event !== "JevDecision" && record.event !== "JevModelDecision") return "other";

  const time = typeof record.ts === "string" ? Date.parse(record.ts) : Number.NaN;
  record.time = Number.isNaN(time) ? null : time;
  record.tier = label(record.tier);
  for (const name of TEXTS) record[name] = label(record[name]);
  for (const name of AMOUNTS) record[name] = amount(record[name]);
  return record as LogEntry;
}

function label(value: unknown): string | null {
  if (typeof value !== "string" || value === "") return null;
  // Copied, because a slice would keep the whole of a long string alive.
  return value.length > MAX_LABEL ? Array.from(value.slice(0, MAX_LABEL)).join("") : value;
}

function amount(value: unknown): number | null {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER ? value : null;
}

/** A request is a step of its conversation unless its line says otherwise. */
export function isStep({ kind }: LogEntry): boolean {
  return kind === "step" || kind === null;
}
