import { describe, expect, test } from "vitest";
import { quotaFrames, sendingQuota } from "../fakes/quota.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { CHATGPT } from "./init-user.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";
import { terminal } from "./terminal.ts";

const SOL = "openai/gpt-6-sol";

/** A ChatGPT subscriber, whose 5-hour window is `account.used` percent full. */
async function subscriber(version, config) {
  const s = closing(await stage(version));
  const account = { used: 36 };
  s.upstream.gateway = sendingQuota(() => account.used);
  s.upstream.openingFrames = quotaFrames(() => account.used);
  s.jev.choose = (_, labels) => labels.at(-1);
  const options = { route: true, saveQuotaAt: 80, jevApiKey: s.jev.key };
  s.host.configure({ plugin: [[ROOT, options]], model: SOL, ...config });
  await s.host.login(CHATGPT);
  return { ...s, account };
}

test.each([
  ["1.19.5", "HTTP", {}],
  ["2.2.5", "a WebSocket", {}],
  ["2.2.5", "HTTP", { providers: { openai: { settings: { transport: "http" } } } }],
])(
  "in OpenCode %s over %s, the quota is logged, and saveQuotaAt lowers the effort with the cache kept",
  async (version, transport, config) => {
    const { host, upstream, account, logged, efforts } = await subscriber(version, config);
    await host.serve();
    const id = await host.session();
    await host.prompt(id, "hello");
    account.used = 85;
    await host.prompt(id, "hello again");
    await host.prompt(id, "and again");
    await host.prompt(id, "this one matters [jev xhigh]");
    await logged(id, 4);
    // The next process knows it from its first step.
    await host.serve();
    account.used = 2;
    await host.prompt(id, "after a restart");
    await host.prompt(id, "after the reset");

    expect(efforts()).toEqual(["high", "high", "low", "xhigh", "low", "high"]);
    const lines = await logged(id, 6);
    expect(lines.map(({ quota }) => quota?.[0].used_percent)).toEqual([36, 85, 85, 85, 2, 2]);
    expect(lines[2]).toMatchObject({
      reason: "saving_quota",
      quota: [{ window_minutes: 300 }, { window_minutes: 10_080, used_percent: 7 }],
    });
    expect(upstream.steps().every(({ socket }) => socket)).toBe(transport === "a WebSocket");
    expectPrefixIntact(upstream.steps());
    expectCacheHits(upstream.steps());

    // A key is another credential, with no quota.
    account.used = 85;
    await host.prompt(id, "full again");
    await logged(id, 7);
    Object.assign(upstream, { gateway: undefined, openingFrames: undefined });
    await host.login({ type: "api", key: "stored-dummy" });
    await host.serve();
    const other = await host.session();
    await host.prompt(other, "with a key");
    expect(await logged(other, 1)).toMatchObject([{ effort: "high", quota: null }]);
  },
);

describe.each(["1.19.5", "2.2.5"])("in OpenCode %s", (version) => {
  test("/jev shows the quota, and the prompt bar says when it is being saved", async () => {
    const { host, box, account } = await subscriber(version);
    box.write(".config/opencode/tui.json", { plugin: [ROOT] });
    const ui = terminal(box, host.generation === 2 ? [host.binary, "--standalone"] : ["env", host.binary]);
    await ui.shows(/GPT-6 Sol/);
    for (const [text, used, badge] of [
      ["hello", 36, /high · /],
      ["hello again", 81, /Done[\s\S]*Done/],
      ["once more", 85, /low · saving your quota/],
    ]) {
      account.used = used;
      await ui.enter(text);
      await ui.shows(badge);
      await ui.hides(/esc.*upt/);
    }
    await ui.enter("/jev", /Show and steer/);
    // OpenCode 2 first completes a command that can take arguments.
    if (host.generation === 2) await ui.hides(/Show and steer/).then(() => ui.press("Enter"));
    await ui.shows(/5-hour limit: 85% used, 36% when this conversation began/);
  });

  test("a -fast model logs its service tier", async () => {
    const { host, box, logged } = closing(await stage(version));
    box.env.OPENAI_API_KEY = "openai-dummy";
    host.configure({ plugin: [[ROOT, { route: true }]], model: SOL });
    await host.serve();
    const lines = [];
    for (const model of [SOL, `${SOL}-fast`]) {
      const id = await host.session();
      await host.prompt(id, "hello", { model });
      lines.push(...(await logged(id, 1)));
    }
    expect(lines.map((line) => line.service_tier ?? null)).toEqual([null, "priority"]);
  });
});
