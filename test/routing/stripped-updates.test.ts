import { describe, expect, onTestFinished, test, vi } from "vitest";
import { failing, refusing, stripping, updatesIn } from "../fakes/gateway.ts";
import { isStripCheck } from "../fakes/strip-check.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { SPELLINGS, WIRES, withUsers } from "../support/users.ts";

const DAY_MS = 24 * 60 * 60 * 1000;

function later(ms) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms });
  onTestFinished(() => vi.useRealTimers());
}

describe.each(WIRES)("on %s", (wire) => {
  test("a gateway is checked once a week for each model, whatever the key, with no text of the user's", async () => {
    const { user, upstream, restart, notices } = await withUsers(wire);
    const client = user({ viaGateway: true });
    await Promise.all([client.say("max private"), user({ viaGateway: true }).say("low private")]);
    await restart();
    later(6 * DAY_MS);
    expect((await client.say("low")).line).toMatchObject({ effort: "low", reason: null });
    expect(upstream.checks).toMatchObject([{ error: expect.anything(), headers: { "x-api-key": "dummy" } }]);
    expect(upstream.checks[0].raw.toString()).not.toMatch(/private|careful/);

    await client.say("max", { key: "another" });
    await client.say("low", { body: { model: wire === "messages" ? "claude-sonnet-5-6" : "gpt-6-sol" } });
    later(2 * DAY_MS);
    await client.say("max");
    expect([upstream.checks.length, notices]).toEqual([3, []]);
  });

  test("the maker's own service is never checked", async () => {
    const { user, upstream, close } = await withUsers(wire);
    await user().say("max");
    await close();
    expect(upstream.checks).toEqual([]);
  });

  test("behind a gateway that strips, the user's own effort runs and is the one logged", async () => {
    const { user, upstream, restart, notices, lines } = await withUsers(wire);
    upstream.gateway = stripping;
    const client = user({ viaGateway: true });
    await client.say("low", { effort: "xhigh" });
    await restart();
    const { sent } = await client.say("max", { effort: "xhigh" });
    expect(updatesIn(JSON.parse(sent.raw))).toEqual(["low", "max"]);
    expectCacheHits(upstream.requests);
    await client.say("max", { effort: "high" });
    await client.say("max", { effort: "low", pin: "low", hasVariants: true });

    expect(upstream.requests.map(({ effort }) => effort)).toEqual(["xhigh", "xhigh", "high", "low"]);
    expect(lines).toMatchObject(
      upstream.requests.map(({ effort }) => ({ effort, reason: "updates_stripped" })),
    );
    expect([upstream.checks.length, notices[0]]).toEqual([
      1,
      expect.stringContaining("removes effort updates"),
    ]);

    upstream.gateway = undefined;
    later(8 * DAY_MS);
    expect((await client.say("medium", { effort: "xhigh" })).line.effort).toBe("medium");
    expect(notices.join()).toContain("again");
  });

  test("a check that is refused only once its stream has begun shows no stripping", async () => {
    const { user, upstream, notices } = await withUsers(wire);
    upstream.gateway = failing(isStripCheck, "second event");
    const { line } = await user({ viaGateway: true }).say("max");
    expect([upstream.checks.length, line.effort, line.reason, notices]).toEqual([1, "max", null, []]);
  });

  test("a check that tells nothing is not made again that week, also after a restart", async () => {
    const { user, upstream, restart } = await withUsers(wire);
    upstream.gateway = refusing(isStripCheck, 500);
    const client = user({ viaGateway: true });
    await client.say("max");
    await restart();
    later(6 * DAY_MS);
    expect([(await client.say("low")).line.reason, upstream.checks.length]).toEqual([null, 1]);
  });

  test("no request waits for the check", async () => {
    const { upstream, open, lines } = await withUsers(wire);
    upstream.gateway = isStripCheck;
    const body = SPELLINGS[wire].body([{ role: "user", content: "xhigh" }]);
    expect((await (await open(body, { viaGateway: true })).json()).usage).toBeDefined();
    await vi.waitFor(() => expect([upstream.checks.length, lines.length]).toEqual([1, 0]));
  });

  test("the check has only the headers that it needs", async () => {
    const { user, upstream } = await withUsers(wire);
    const headers = { "idempotency-key": "once", "x-session-id": "mine", "anthropic-beta": "their-beta" };
    await user({ viaGateway: true, headers }).say("max");
    expect(upstream.checks).toMatchObject([{ error: expect.anything() }]);
    expect(JSON.stringify(upstream.checks[0].headers)).not.toMatch(/once|mine|their-beta/);
  });

  const chatGptToken = `e30.${Buffer.from('{"https://api.openai.com/auth":{}}').toString("base64url")}.x`;
  test.each([
    ["Claude's subscription", { authorization: "Bearer sk-ant-oat01-dummy" }],
    ["ChatGPT's, by its token", { authorization: `Bearer ${chatGptToken}` }],
    ["ChatGPT's, by its header", { "chatgpt-account-id": "account" }],
    ["Copilot", { "x-initiator": "user" }],
  ])("no check is made under %s", async (_, headers) => {
    const { user, upstream } = await withUsers(wire);
    await user({ viaGateway: true, headers }).say("max");
    expect(upstream.checks).toEqual([]);
  });
});
