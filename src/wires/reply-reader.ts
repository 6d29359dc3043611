import { createParser } from "eventsource-parser";
import { type Fields, parseFields } from "../values.ts";
import type { Ending, HttpWire } from "./http-wire.ts";
import { isError, mayBeError, readError } from "./upstream-errors.ts";

/** The most that is held of one event or JSON reply. A larger one still passes, but its usage is unknown. */
const MAX_HELD_CHARS = 16 << 20;

/** Reads a reply's ending from its bytes as they pass. */
export interface ReplyReader {
  feed(chunk: Uint8Array): void;
  /** What is known once no more bytes will come. */
  end(): Partial<Ending>;
}

export function createReplyReader(wire: HttpWire): ReplyReader {
  const decoder = new TextDecoder();
  let ending: Partial<Ending> = {};
  let overflowed = false;
  /** The reply so far, if it is JSON. The first character tells, since `content-type` may be missing. */
  let json: string | undefined;
  let format: "json" | "events" | undefined;

  const parser = createParser({
    maxBufferSize: MAX_HELD_CHARS,
    onEvent({ event, data }) {
      const parsed = (wire.mayEnd(event, data) || mayBeError(event, data)) && parseFields(data);
      if (!parsed) return;
      ending = {
        ...ending,
        ...wire.readEvent(parsed, ending),
        ...(isError(parsed) && failure(parsed)),
      };
    },
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") overflowed = true;
    },
  });
  let skipped = false;

  function feedEvents(text: string): void {
    parser.feed(text);
    if (!overflowed) return;
    parser.reset();
    overflowed = false;
    skipped = true;
  }

  return {
    feed(chunk) {
      const text = decoder.decode(chunk, { stream: true });
      if (!format) {
        const first = text.trimStart()[0];
        if (first === undefined) return;
        format = first === "{" ? "json" : "events";
        json = "";
      }
      if (format === "events") feedEvents(text);
      else if (json !== undefined)
        json = json.length + text.length > MAX_HELD_CHARS ? undefined : json + text;
    },
    end() {
      if (format === "events") {
        // The last event may lack its closing blank line.
        feedEvents("\n\n");
        return skipped ? { outcome: "completed", ...ending } : ending;
      }
      if (format && json === undefined) return { outcome: "completed" };
      const reply = json === undefined ? undefined : parseFields(json);
      if (!reply) return {};
      return { ...wire.readReply(reply), ...(isError(reply) && failure(reply)) };
    },
  };
}

function failure(value: Fields): Ending {
  return { outcome: "failed", error: readError(JSON.stringify(value), 200) };
}
