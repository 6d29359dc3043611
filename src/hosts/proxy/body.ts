import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import type { Readable, Transform } from "node:stream";
import { createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";
import { RejectedRequestError } from "../../errors.ts";

const DECODERS: ReadonlyMap<string, () => Transform> = new Map<string, () => Transform>([
  ["gzip", createUnzip],
  ["x-gzip", createUnzip],
  ["deflate", createUnzip],
  ["br", createBrotliDecompress],
  ["zstd", createZstdDecompress],
]);

export function decoderFor(encoding: string | string[] | undefined): Transform | undefined {
  return DECODERS.get(String(encoding).trim().toLowerCase())?.();
}

function tooLarge(limit: number): RejectedRequestError {
  return new RejectedRequestError(
    "request_too_large",
    `The request is larger than MAX_REQUEST_BYTES (${limit}).`,
    413,
  );
}

/** Leaves the stream alive when it refuses: destroying a request would take the answer's socket with it. */
function collect(stream: Readable, limit: number): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const onData = (chunk: Buffer): void => {
      size += chunk.length;
      if (size <= limit) return void chunks.push(chunk);
      stream.off("data", onData);
      chunks.length = 0;
      reject(tooLarge(limit));
    };
    stream.on("data", onData).on("error", reject);
    stream.on("end", () => size <= limit && resolve(Buffer.concat(chunks.splice(0), size)));
  });
}

/** The body as it was sent. */
export async function receive(request: IncomingMessage, limit: number): Promise<Buffer> {
  const length = Number(request.headers["content-length"]);
  if (Number.isNaN(length)) return collect(request, limit);
  if (length > limit) throw tooLarge(limit);
  // Copied as it arrives, so that it is never held twice. Node ends the stream only once all of it has come.
  const body = Buffer.allocUnsafe(length);
  let size = 0;
  request.on("data", (chunk: Buffer) => {
    size += chunk.copy(body, size);
  });
  await once(request, "end");
  return body;
}

/** The body without its `content-encoding`. A bomb is stopped at `limit`, not measured afterwards. */
export async function decode(raw: Buffer, encoding: string | undefined, limit: number): Promise<Buffer> {
  if (!encoding || encoding.toLowerCase() === "identity") return raw;
  const decoder = decoderFor(encoding);
  if (!decoder)
    throw new RejectedRequestError(
      "unsupported_encoding",
      "content-encoding must be gzip, deflate, br or zstd.",
      415,
    );
  try {
    return await collect(decoder.end(raw), limit);
  } catch (error) {
    throw error instanceof RejectedRequestError
      ? error
      : new RejectedRequestError("invalid_encoding", "The body does not match its content-encoding.");
  } finally {
    decoder.destroy();
  }
}
