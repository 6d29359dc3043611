import type { ReplyBody } from "./reply.ts";

export interface ReadAhead {
  readonly body: ReplyBody | undefined;
  readonly stoppedBy: "enough" | "end" | "error" | "time";
}

/**
 * Shows the first chunks of a reply to `isEnough`, for at most `waitMs`. The body that comes back gives the same
 * chunks again, then the rest, and fails where the original does.
 */
export async function readAhead(
  response: Response,
  waitMs: number,
  isEnough: (chunk: Uint8Array) => boolean,
): Promise<ReadAhead> {
  const reader = response.body?.getReader();
  if (!reader) return { body: undefined, stoppedBy: "end" };

  const reads: ReturnType<ReplyBody["read"]>[] = [];
  const body: ReplyBody = { read: () => reads.shift() ?? reader.read(), cancel: (why) => reader.cancel(why) };
  const timeIsUp = Promise.withResolvers<undefined>();
  const timer = setTimeout(timeIsUp.resolve, waitMs, undefined);
  try {
    for (;;) {
      const read = reader.read();
      reads.push(read);
      const result = await Promise.race([read, timeIsUp.promise]);
      if (!result) return { body, stoppedBy: "time" };
      if (result.done) return { body, stoppedBy: "end" };
      if (isEnough(result.value)) return { body, stoppedBy: "enough" };
    }
  } catch {
    return { body, stoppedBy: "error" };
  } finally {
    clearTimeout(timer);
  }
}
