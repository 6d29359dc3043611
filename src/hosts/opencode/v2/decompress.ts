import { zstdDecompressSync } from "node:zlib";

/** A request's body as JSON. The host compresses it under a ChatGPT login. */
export function decompress(body: Buffer, headers: Headers): Buffer {
  return headers.get("content-encoding") === "zstd" ? zstdDecompressSync(body) : body;
}
