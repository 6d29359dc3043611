import querystring from "node:querystring";

// Vertex serves the Messages API at `…/publishers/anthropic/models/<model>:streamRawPredict`. Other publishers'
// paths end alike. A gateway's base URL may hide the publisher, and then only the model's name tells.

export const VERTEX_PATH =
  /(?:(?<=\/publishers\/anthropic\/models)\/|\/(?=claude-))([^/:]+):(?:streamRaw|raw)Predict$/;

/** Here the body names the model. */
export const VERTEX_COUNT_PATH = /\/count-tokens:rawPredict$/;

/** Vertex takes this in the body, in place of the `anthropic-version` header. */
export const VERTEX_VERSION = "vertex-2023-10-16";

export function modelInPath({ pathname }: URL): string | undefined {
  const path = pathname.replace(/\/$/, "");
  const model = VERTEX_COUNT_PATH.test(path) ? undefined : VERTEX_PATH.exec(path)?.[1];
  // Unlike `decodeURIComponent`, this does not throw on a stray `%`.
  return model && querystring.unescape(model);
}
