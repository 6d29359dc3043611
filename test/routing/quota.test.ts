import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { explainQuota } from "../../src/log/explain.ts";
import { decisionRecord } from "../../src/log/record.ts";
import { quotaInFrame, quotaInHeaders } from "../../src/wires/quota.ts";
import { quotaHeaders, sendingQuota } from "../fakes/quota.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { WIRES, withUsers } from "../support/users.ts";

describe.each(WIRES)("on %s", (wire) => {
  async function subscribed(options) {
    const r = await withUsers(wire, { maxEffort: undefined, ...options });
    const used = { full: 42, other: 10 };
    r.upstream.gateway = sendingQuota(({ headers }) => used[headers["x-api-key"]]);
    r.jev.choose = (_, labels) => labels.at(-1);
    return { ...r, used, client: r.user({ key: "full", effort: "high", readsTags: true }) };
  }

  test("the log has each window, the shortest first, and null without a subscription", async () => {
    const { client, user } = await subscribed();
    expect((await client.say("go")).line.quota).toEqual([
      { window_minutes: 300, used_percent: 42, resets_at: expect.stringMatching(/Z$/) },
      { window_minutes: 10_080, used_percent: 7, resets_at: expect.stringMatching(/Z$/) },
    ]);
    expect((await user().say("go")).line.quota).toBeNull();
  });

  test("saveQuotaAt lowers the ceiling for that credential, with the cache kept, until the window resets", async () => {
    const { client, user, used, upstream, restart, notices } = await subscribed({ saveQuotaAt: 80 });
    const ran = async (result) => (await result).sent.effort;
    expect(await ran(client.say("go"))).toBe("high");
    used.full = 80;
    expect(await ran(client.say("go"))).toBe("high");
    await restart();
    for (const text of ["go", "think hard"])
      expect((await client.say(text)).line).toMatchObject({ effort: "medium", reason: "saving_quota" });
    expect((await client.say("[jev max]")).line).toMatchObject({ effort: "max", reason: null });
    expectCacheHits(upstream.requests);
    expect(await ran(user({ key: "other", effort: "high" }).say("go"))).toBe("high");
    expect(await ran(user({ key: "full", effort: "low" }).say("go"))).toBe("low");

    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 2 * 3600e3 });
    onTestFinished(() => vi.useRealTimers());
    expect(await ran(client.say("go"))).toBe("high");
    expect(notices).toEqual([expect.stringContaining("80% used"), expect.stringContaining("again")]);
  });

  test("without saveQuotaAt, a full window changes nothing", async () => {
    const { client, used } = await subscribed();
    used.full = 100;
    await client.say("go");
    expect((await client.say("go")).line).toMatchObject({ effort: "high", reason: null });
  });
});

test("whatever the headers or a frame hold, the windows fit the log's schema", () => {
  const value = fc.oneof(fc.double().map(String), fc.nat().map(String), fc.stringMatching(/^[!-~]*$/));
  const names = ["/responses", "/messages"].flatMap((path) => Object.keys(quotaHeaders(path, 1)));
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...names), value), fc.jsonValue(), (headers, primary) => {
      const frame = JSON.stringify({ type: "codex.rate_limits", rate_limits: { primary } });
      for (const windows of [quotaInHeaders(new Headers(headers)), quotaInFrame(frame)])
        expect(decisionRecord.shape.quota.safeParse(windows).error).toBeUndefined();
    }),
  );
});

test.each([
  [36, "12:00", "5-hour limit: 42% used, 36% when this conversation began"],
  [36, "07:00", "5-hour limit: 42% used"],
  [90, "12:00", "5-hour limit: 42% used"],
])("an earlier %i%% that resets at %s is told only if it is of the same window", (used, time, words) => {
  const at = (used_percent, clock) => [
    { window_minutes: 300, used_percent, resets_at: `2027-01-04T${clock}:00Z` },
  ];
  expect(explainQuota(at(42, "12:00"), at(used, time))).toEqual([words]);
});
