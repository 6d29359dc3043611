import type { Ending, HttpWire } from "../../wires/http-wire.ts";
import { createReplyReader } from "../../wires/reply-reader.ts";
import type { ReplyBody } from "./read-ahead.ts";

/** The same reply, chunk for chunk and at the reader's pace. `report` is called once, however it ends. */
export function watchReply(
  { response, body: readSoFar }: { readonly response: Response; readonly body?: ReplyBody | undefined },
  wire: HttpWire,
  signal: AbortSignal,
  report: (ending: Ending) => void,
): Response {
  const source = readSoFar ?? response.body?.getReader();
  if (!source) {
    report({ outcome: response.ok ? "completed" : "failed" });
    return response;
  }

  const reader = createReplyReader(wire);
  let reported = false;
  // A client that leaves after the terminal event has had a success, so what the reply said comes first.
  const finish = (outcome: string): void => {
    if (reported) return;
    reported = true;
    signal.removeEventListener("abort", cancelled);
    report(response.ok ? { outcome, ...reader.end() } : { outcome: "failed" });
  };
  const cancelled = (): void => finish("cancelled");
  if (signal.aborted) cancelled();
  else if (!response.ok) finish("failed");
  else signal.addEventListener("abort", cancelled);

  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        try {
          const { done, value } = await source.read();
          if (done) {
            finish("failed");
            controller.close();
          } else {
            reader.feed(value);
            controller.enqueue(value);
          }
        } catch (error) {
          finish("failed");
          controller.error(error);
        }
      },
      cancel(reason) {
        cancelled();
        return source.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
  const watched = new Response(body, response);
  // The constructor has no way to set these two.
  const { url, redirected } = response;
  return url
    ? Object.defineProperties(watched, { url: { value: url }, redirected: { value: redirected } })
    : watched;
}
