import type { Ending, HttpWire } from "../../wires/http-wire.ts";
import { createReplyReader } from "../../wires/reply-reader.ts";
import { bodyOf, type OpenedReply, type ReplyBody, withBody } from "./reply.ts";

/** The same reply, read for its ending as it passes. `report` is called once, however it ends. */
export function watchReply(
  reply: OpenedReply,
  wire: HttpWire,
  signal: AbortSignal,
  report: (ending: Ending) => void,
): Response {
  const { response } = reply;
  const source = bodyOf(reply);
  if (!source) {
    report({ outcome: response.ok ? "completed" : "failed" });
    return response;
  }

  const reader = createReplyReader(wire);
  let reported = false;
  // `fallback` counts only if the reply has stated no outcome: a client that leaves after the terminal event
  // has had a success, and a stream that ends without one has failed.
  const finish = (fallback: string): void => {
    if (reported) return;
    reported = true;
    signal.removeEventListener("abort", cancelled);
    report(response.ok ? { outcome: fallback, ...reader.end() } : { outcome: "failed" });
  };
  const cancelled = (): void => finish("cancelled");
  if (signal.aborted) cancelled();
  else if (!response.ok) finish("failed");
  else signal.addEventListener("abort", cancelled);

  const body: ReplyBody = {
    async read() {
      try {
        const result = await source.read();
        if (result.done) finish("failed");
        else reader.feed(result.value);
        return result;
      } catch (error) {
        finish("failed");
        throw error;
      }
    },
    cancel(reason) {
      cancelled();
      return source.cancel(reason);
    },
  };
  return withBody(response, body);
}
