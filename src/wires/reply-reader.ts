import { createParser } from "eventsource-parser";
import { type Fields, parseFields } from "../values.ts";
import type { Ending, HttpWire } from "./http-wire.ts";
import { isError, readError } from "./upstream-errors.ts";

/** The most that is held of one event or JSON reply. A larger one still passes, but its usage is unknown. */
const MAX_HELD_BYTES = 16 << 20;
const ERROR_WORDS = ['"error"', "response.failed"];
const decoder = new TextDecoder();

/** Reads a reply's ending from its bytes as they pass. */
export interface ReplyReader {
  feed(chunk: Uint8Array): void;
  /** What is known once no more bytes will come. */
  end(): Partial<Ending>;
}

export function createReplyReader(wire: HttpWire): ReplyReader {
  const words = [...wire.eventWords, ...ERROR_WORDS].map((word) => Buffer.from(word));
  let ending: Partial<Ending> = {};
  /** The first character tells, since `content-type` may be missing. */
  let format: "json" | "events" | undefined;
  /** The JSON reply so far, or the event that has not ended yet. */
  let held: Buffer[] = [];
  let heldBytes = 0;
  let overflowed = false;

  const parser = createParser({
    onEvent({ data }) {
      const event = parseFields(data);
      if (event) ending = { ...ending, ...wire.readEvent(event, ending), ...failureIn(event) };
    },
  });

  /** A stream has thousands of events, and a search of its bytes finds the few that count without decoding the rest. */
  function readEvents(events: Buffer, blankLine: string): void {
    const ends = new Map<number, number>();
    for (const word of words) {
      for (let at = events.indexOf(word); at !== -1; at = events.indexOf(word, at)) {
        const start = events.lastIndexOf(blankLine, at) + 1;
        const end = events.indexOf(blankLine, at);
        at = end === -1 ? events.length : end;
        ends.set(start, at);
      }
    }
    for (const [start, end] of [...ends].sort(([a], [b]) => a - b))
      parser.feed(`${decoder.decode(events.subarray(start, end))}\n\n`);
  }

  function hold(bytes: Buffer): void {
    heldBytes += bytes.length;
    if (heldBytes <= MAX_HELD_BYTES) held.push(bytes);
    else [held, overflowed] = [[], true];
  }

  function takeHeld(): Buffer {
    const bytes = Buffer.concat(held);
    [held, heldBytes] = [[], 0];
    return bytes;
  }

  return {
    feed(chunk) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      const first = format ? undefined : bytes.toString().trimStart()[0];
      if (first) format = first === "{" ? "json" : "events";
      const blankLine = format === "events" && ["\n\n", "\r\n\r\n"].find((each) => bytes.includes(each));
      if (!blankLine) return hold(bytes);

      const [firstEnd, lastEnd] = [bytes.indexOf(blankLine), bytes.lastIndexOf(blankLine)];
      hold(bytes.subarray(0, firstEnd));
      readEvents(takeHeld(), blankLine);
      readEvents(bytes.subarray(firstEnd, lastEnd), blankLine);
      hold(bytes.subarray(lastEnd));
    },
    end() {
      if (format === "json") {
        const reply = parseFields(decoder.decode(takeHeld()));
        if (reply) ending = { ...wire.readReply(reply), ...failureIn(reply) };
      }
      // The last event may lack its closing blank line.
      else readEvents(takeHeld(), "\n\n");
      return overflowed ? { outcome: "completed", ...ending } : ending;
    },
  };
}

function failureIn(value: Fields): Ending | undefined {
  return isError(value) ? { outcome: "failed", error: readError(JSON.stringify(value), 200) } : undefined;
}
