import type { IncomingMessage } from "node:http";
import type { Readable, Transform } from "node:stream";
import { finished } from "node:stream/promises";
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";
import { RejectedRequestError } from "../../errors.ts";

/** Memory for a declared length is set aside only once this share of it has come. */
const SHARE_BEFORE_ALLOCATING = 1 / 32;

function tooLarge(limit: number): RejectedRequestError {
  return new RejectedRequestError(
    "request_too_large",
    `The request is larger than MAX_REQUEST_BYTES (${limit}).`,
    413,
  );
}

/** Leaves the stream alive when it refuses: destroying a request would take the answer's socket with it. */
async function collect(
  stream: Readable,
  limit: number,
  allowance: Allowance,
  length?: number,
): Promise<Buffer> {
  const chunks: Buffer[] = [];
  const refusal = Promise.withResolvers<never>();
  let whole: Buffer | undefined;
  let size = 0;

  function onData(chunk: Buffer): void {
    try {
      if (size + chunk.length > limit) throw tooLarge(limit);
      allowance.take(chunk.length);
      if (whole) chunk.copy(whole, size);
      else chunks.push(chunk);
      size += chunk.length;
      // With a known length the rest is copied as it arrives, so that the body is never held twice.
      if (!whole && length && size < length && size >= length * SHARE_BEFORE_ALLOCATING) {
        whole = Buffer.allocUnsafe(length);
        join(chunks.splice(0)).copy(whole);
      }
    } catch (error) {
      stream.off("data", onData);
      refusal.reject(error);
    }
  }

  try {
    await Promise.race([finished(stream.on("data", onData)), refusal.promise]);
    return whole ?? join(chunks);
  } finally {
    // A request lives as long as its reply, and its listeners would keep the body with it.
    stream.off("data", onData);
    chunks.length = 0;
    whole = undefined;
  }
}

/** The body as it was sent. */
export async function receive(
  request: IncomingMessage,
  limit: number,
  allowance: Allowance,
): Promise<Buffer> {
  const { headers } = request;
  const length = headers["transfer-encoding"] ? undefined : Number(headers["content-length"] ?? 0);
  if (length && length > limit) throw tooLarge(limit);
  return collect(request, limit, allowance, length);
}

/** The body without its `content-encoding`. A bomb is stopped at `limit`, not measured afterwards. */
export async function decode(
  raw: Buffer,
  encoding: string | undefined,
  limit: number,
  allowance: Allowance,
): Promise<Buffer> {
  if (!encoding || encoding.toLowerCase() === "identity") return raw;
  const decoder = decoderFor(encoding);
  if (!decoder)
    throw new RejectedRequestError(
      "unsupported_encoding",
      "content-encoding must be gzip, deflate, br or zstd.",
      415,
    );
  try {
    return await collect(decoder.end(raw), limit, allowance);
  } catch (error) {
    throw error instanceof RejectedRequestError
      ? error
      : new RejectedRequestError("invalid_encoding", "The body does not match its content-encoding.");
  } finally {
    decoder.destroy();
  }
}

/** Room for 256 requests of 4 MiB, or for the largest `MAX_REQUEST_BYTES` both compressed and decoded. */
const LIMIT_BYTES = 1 << 30;

/** One request's share of the bytes that the proxy holds. */
export interface Allowance {
  /** Counts more bytes, or throws a 503. */
  take(bytes: number): void;
  release(): void;
}

/** One count for all requests. Returns a function that gives each its allowance. */
export function countHeldBytes(): () => Allowance {
  let total = 0;
  return () => {
    let own = 0;
    return {
      take(bytes) {
        if (total + bytes > LIMIT_BYTES) {
          throw new RejectedRequestError(
            "overloaded",
            `The proxy already holds ${LIMIT_BYTES >> 20} MiB of open requests. Try again shortly.`,
            503,
          );
        }
        total += bytes;
        own += bytes;
      },
      release() {
        total -= own;
      },
    };
  };
}

/** `acceptsTruncated` does as `fetch` does with a body that is empty, or that lacks its closing bytes. */
export function decoderFor(
  encoding: string | string[] | undefined,
  { acceptsTruncated = false } = {},
): Transform | undefined {
  switch (String(encoding).trim().toLowerCase()) {
    case "gzip":
    case "x-gzip":
    case "deflate":
      return createUnzip(acceptsTruncated ? { finishFlush: constants.Z_SYNC_FLUSH } : {});
    case "br":
      return createBrotliDecompress(
        acceptsTruncated ? { finishFlush: constants.BROTLI_OPERATION_FLUSH } : {},
      );
    case "zstd":
      return createZstdDecompress(acceptsTruncated ? { finishFlush: constants.ZSTD_e_flush } : {});
    default:
      return undefined;
  }
}

export function totalLength(pieces: readonly Buffer[]): number {
  return pieces.reduce((sum, piece) => sum + piece.length, 0);
}

/** `Buffer.concat` copies even a single piece, which is what most small bodies are. */
export function join(pieces: readonly Buffer[]): Buffer {
  return (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces);
}
