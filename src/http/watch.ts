import { createMeter } from "./meter.ts";
import type { Ending, HttpWire } from "./wire.ts";

/** The same reply, chunk for chunk and at the reader's pace. `report` is called once, however it ends. */
export function watch(
  response: Response,
  wire: HttpWire,
  signal: AbortSignal,
  report: (ending: Ending) => void,
): Response {
  if (!response.ok || !response.body) {
    report({ outcome: response.ok ? "completed" : "failed" });
    return response;
  }

  const reader = response.body.getReader();
  const meter = createMeter(wire);
  let reported = false;
  // A client that leaves after the terminal event has had a success, so the meter's word comes first.
  const finish = (outcome: string): void => {
    if (reported) return;
    reported = true;
    signal.removeEventListener("abort", cancelled);
    report({ outcome, ...meter.end() });
  };
  const cancelled = (): void => finish("cancelled");
  if (signal.aborted) cancelled();
  else signal.addEventListener("abort", cancelled);

  const body = new ReadableStream<Uint8Array>(
    {
      async pull(controller) {
        try {
          const { done, value } = await reader.read();
          if (done) {
            finish("failed");
            controller.close();
          } else {
            meter.feed(value);
            controller.enqueue(value);
          }
        } catch (error) {
          finish("failed");
          controller.error(error);
        }
      },
      cancel(reason) {
        cancelled();
        return reader.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
  return new Response(body, response);
}
