import type { Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";

/** A `lenient` decoder does as `fetch` does: it accepts a body that is empty, or that lacks its closing bytes. */
export function decoderFor(
  encoding: string | string[] | undefined,
  mode: "strict" | "lenient",
): Transform | undefined {
  const lenient = mode === "lenient";
  switch (String(encoding).trim().toLowerCase()) {
    case "gzip":
    case "x-gzip":
    case "deflate":
      return createUnzip(lenient ? { finishFlush: constants.Z_SYNC_FLUSH } : {});
    case "br":
      return createBrotliDecompress(lenient ? { finishFlush: constants.BROTLI_OPERATION_FLUSH } : {});
    case "zstd":
      return createZstdDecompress(lenient ? { finishFlush: constants.ZSTD_e_flush } : {});
    default:
      return undefined;
  }
}
