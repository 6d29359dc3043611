import { styleText } from "node:util";
import { percent } from "../../format.ts";
import type { DecisionRecord } from "../../log/record.ts";

/** Past this a stalled reader loses lines, so that it cannot fill the memory. */
const MAX_UNREAD_BYTES = 4 << 20;

// A reader that goes away must not take the proxy with it.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

function print(stream: NodeJS.WriteStream, data: object, readable: () => string): void {
  if (stream.writableLength < MAX_UNREAD_BYTES)
    stream.write(`${stream.isTTY ? readable() : JSON.stringify(data)}\n`);
}

/** Lifecycle events and notices go to stderr, which leaves stdout a pure decision log. */
export function announce(event: string, message: string, details: object = {}): void {
  print(process.stderr, { ts: new Date().toISOString(), event, message, ...details }, () => message);
}

export function printRecord(record: DecisionRecord): void {
  print(process.stdout, record, () => {
    const { input_tokens: input, cached_input_tokens: cached } = record;
    const details = [
      record.fallback ?? record.reason,
      record.waited_ms && `waited ${Math.round(record.waited_ms)} ms`,
      input && cached !== null && `${percent(cached / input)} cached`,
      record.outcome,
    ];
    const time = styleText("dim", new Date(record.ts).toTimeString().slice(0, 8));
    const effort = styleText("bold", record.effort ?? "-");
    return `${time} ${record.model ?? "-"} ${record.source ?? record.kind} · ${effort}  ${details.filter(Boolean).join(", ")}`;
  });
}
