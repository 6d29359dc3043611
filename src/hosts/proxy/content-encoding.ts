import type { Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip, createZstdDecompress } from "node:zlib";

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
