import { AsyncLocalStorage } from "node:async_hooks";
import { Readable } from "node:stream";
import { createResponse } from "../fetch/reply.ts";
import type { Fetch } from "../fetch/transport.ts";

/**
 * The global `fetch` as it is at each call, since mocks replace it. A program may also make the router its global
 * `fetch`, so a call that comes back to the router goes on to the `fetch` that was there at first.
 */
export function currentGlobalFetch(): { readonly fetch: Fetch; isCallingBack(): boolean } {
  const first = globalThis.fetch;
  const inGlobalFetch = new AsyncLocalStorage<true>();
  const isCallingBack = (): boolean => inGlobalFetch.getStore() === true;
  return {
    isCallingBack,
    fetch: (...args) =>
      globalThis.fetch === first || isCallingBack()
        ? first(...args)
        : inGlobalFetch.run(true, globalThis.fetch, ...args),
  };
}

type NodeFetchResponse = new (body: Readable | null, init: object) => Response;

/** For one call. The body of a reply from `node-fetch` is a Node stream, which `asGiven` makes it again. */
export function withWebStreams(send: Fetch): { readonly fetch: Fetch; asGiven(reply: Response): Response } {
  let given: Response | undefined;
  return {
    async fetch(...args) {
      const reply = await send(...args);
      const body: unknown = reply.body;
      if (!(body instanceof Readable)) return reply;
      given = reply;
      return createResponse(ReadableStream.from<Uint8Array>(body).getReader(), reply);
    },
    asGiven(reply) {
      if (!given) return reply;
      const { body, status, statusText, headers } = reply;
      const init = { status, statusText, headers: [...headers], url: given.url };
      return new (given.constructor as NodeFetchResponse)(body && Readable.fromWeb(body), init);
    },
  };
}
