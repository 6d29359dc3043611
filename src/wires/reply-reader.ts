import { createParser } from "eventsource-parser";
import { type Fields, parseFields } from "../values.ts";
import type { Ending, HttpWire } from "./http-wire.ts";
import { isError, readError } from "./upstream-errors.ts";

/** The most that is held of one event or JSON reply. A larger one still passes, but its usage is unknown. */
const MAX_HELD_BYTES = 16 << 20;
const ERROR_WORDS = /"error"|response\.failed/;
const decoder = new TextDecoder();

// Bytes are kept here as Latin-1 text, a character for each. That takes no decoding, and one regular expression
// searches it ten times as fast as `Buffer.indexOf` finds the same words.
const asUtf8 = (bytes: string): string => decoder.decode(Buffer.from(bytes, "latin1"));

/** Reads a reply's ending from its bytes as they pass. */
export interface ReplyReader {
  feed(chunk: Uint8Array): void;
  /** What is known once no more bytes will come. */
  end(): Partial<Ending>;
}

export function createReplyReader(wire: HttpWire): ReplyReader {
  const words = new RegExp(`${wire.eventWords.source}|${ERROR_WORDS.source}`, "g");
  let ending: Partial<Ending> = {};
  /** The first character tells, since `content-type` may be missing. */
  let format: "json" | "events" | undefined;
  /** The JSON reply so far, or the event that has not ended yet. */
  let held = "";
  let overflowed = false;

  const parser = createParser({
    onEvent({ data }) {
      const event = parseFields(data);
      if (event) ending = { ...ending, ...wire.readEvent(event, ending), ...failureIn(event) };
    },
  });

  /** A stream has thousands of events, and a search of its bytes finds the few that count without decoding the rest. */
  function readEvents(events: string, blankLine: string): void {
    for (let found = words.exec(events); found; found = words.exec(events)) {
      const start = events.lastIndexOf(blankLine, found.index) + 1;
      const end = events.indexOf(blankLine, found.index);
      words.lastIndex = end === -1 ? events.length : end;
      parser.feed(`${asUtf8(events.slice(start, words.lastIndex))}\n\n`);
    }
  }

  return {
    feed(chunk) {
      const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
      const first = format ? undefined : bytes.toString().trimStart()[0];
      if (first) format = first === "{" ? "json" : "events";
      const text = bytes.toString("latin1");
      const blankLine = format === "events" && ["\n\n", "\r\n\r\n"].find((each) => text.includes(each));
      if (blankLine) {
        const end = text.lastIndexOf(blankLine);
        readEvents(held + text.slice(0, end), blankLine);
        held = text.slice(end);
      } else if (held.length + text.length <= MAX_HELD_BYTES) held += text;
      else [held, overflowed] = ["", true];
    },
    end() {
      if (format === "json") {
        const reply = parseFields(asUtf8(held));
        if (reply) ending = { ...wire.readReply(reply), ...failureIn(reply) };
      }
      // The last event may lack its closing blank line.
      else readEvents(held, "\n\n");
      return overflowed ? { outcome: "completed", ...ending } : ending;
    },
  };
}

function failureIn(value: Fields): Ending | undefined {
  return isError(value) ? { outcome: "failed", error: readError(JSON.stringify(value), 200) } : undefined;
}
