// Compiled without skipLibCheck. It uses no SDK, so only our own types are checked.
import { createRouterFetch, type RouterDecision, type RouterFetchOptions } from "opencode-jev-router/fetch";

const efforts: RouterDecision["effort"][] = [];
const options: RouterFetchOptions = {
  fetch,
  jevApiKey: undefined,
  onDecision: ({ effort }) => efforts.push(effort),
};
const routerFetch = createRouterFetch(options);

export const asFetch: typeof fetch = routerFetch;
export const closed: Promise<void> = routerFetch.close();
// @ts-expect-error: there is no such effort.
createRouterFetch({ maxEffort: "huge" });
