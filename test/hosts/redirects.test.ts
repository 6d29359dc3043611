import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { listen } from "../fakes/server.ts";
import { byName } from "../support/users.ts";
import { stage, UPSTREAM_KEY } from "./stage.ts";

describe.each(["1.19.5", "2.2.5"])("an upstream that redirects, in OpenCode %s", (version) => {
  let s;
  let moved;
  let asked;

  async function serve(more) {
    const options = { baseURL: `${moved.url}/v1`, apiKey: "mine" };
    const gateway = { npm: "@ai-sdk/openai", options, models: { "gpt-6-astra": {} } };
    s.configure({ route: true, upstreamBaseURL: options.baseURL }, { provider: { gateway }, ...more });
    await s.host.serve();
  }

  beforeAll(async () => {
    s = await stage(version);
    s.jev.choose = byName;
    moved = await listen(({ path, headers }, response) => {
      asked.push(headers.authorization);
      response.writeHead(307, { location: `${s.upstream.url}${path}` }).end();
    });
    await serve();
  });
  afterAll(() => Promise.all([s.close(), moved.close()]));
  beforeEach(() => {
    s.forget();
    asked = [];
  });

  test("the router's own key does not follow it", async () => {
    await s.host.prompt(await s.host.session(), "max");
    expect(asked).toContain(`Bearer ${UPSTREAM_KEY}`);
    expect(
      JSON.stringify([...s.upstream.requests, ...s.upstream.checks].map(({ headers }) => headers)),
    ).not.toContain(UPSTREAM_KEY);
    // OpenCode 2 sends the request itself, and follows the redirect without the key.
    expect(s.upstream.steps()).toHaveLength(s.host.generation === 1 ? 0 : 1);
  });

  test("at the same origin, only OpenCode 2 follows it, and keeps the key", async ({ onTestFinished }) => {
    s.configure();
    await s.host.serve();
    s.upstream.gateway = ({ path }, response) =>
      !path.startsWith("/moved") && response.writeHead(307, { location: `/moved${path}` }).end();
    onTestFinished(() => {
      s.upstream.gateway = undefined;
      return serve();
    });
    await s.host.prompt(await s.host.session(), "max");
    const followed = { path: "/moved/v1/responses", headers: { authorization: `Bearer ${UPSTREAM_KEY}` } };
    expect(s.upstream.steps()).toMatchObject(s.host.generation === 1 ? [] : [{ ...followed, effort: "max" }]);
    // The router sends this one itself, on either host.
    expect(s.upstream.checks.filter(({ path }) => path.startsWith("/moved"))).toEqual([]);
  });

  test("the user's own provider follows it as without the plugin", async () => {
    async function play() {
      s.forget();
      await s.host.prompt(await s.host.session(), "max", { model: "gateway/gpt-6-astra" });
      return s.upstream.steps().map(({ effort, headers }) => ({ effort, key: headers.authorization }));
    }
    const routed = await play();
    await serve({ plugin: [], model: undefined });
    const plain = await play();
    expect(plain).toHaveLength(1);
    expect(routed).toEqual([{ ...plain[0], effort: "max" }]);
  });
});
