import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { expectCacheHits } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { served } from "../support/serve.ts";
import { byName, chat, lookOnce, WIRES } from "../support/users.ts";
import { ROOT } from "./programs.ts";
import { hasHistory, RELEASES, released } from "./released.ts";
import { MODEL, stage } from "./stage.ts";

/** The later request begins with all of the earlier one, at the same request-level effort, and lost no thinking. */
function expectContinued(earlier, later) {
  expectCacheHits([earlier, later]);
  expect(later.items.length).toBeGreaterThan(earlier.items.length);
  expect([later.error, later.dropped ?? []]).toEqual([undefined, []]);
  expect(JSON.stringify(later.items)).toContain('"effort":"max"');
}

describe.each(Object.entries(RELEASES))("conversations begun on %s go on", (_, commit) => {
  test.runIf(hasHistory(commit)).each(WIRES)("in the proxy, on %s", async (wire) => {
    const upstream = closing(await (wire === "messages" ? fakeAnthropic : fakeOpenAI)({ model: lookOnce() }));
    const proxy = await served({}, upstream);
    proxy.jev.choose = byName;
    await proxy.restart({ spawn: { command: join(released(commit), "bin/cli.js") } });
    const user = (session) => {
      const headers = {
        "anthropic-version": "2023-06-01",
        "x-api-key": "dummy",
        ...(session && { "session-id": session }),
      };
      return chat(wire, (body) => proxy.post(body, { path: `/v1/${wire}`, headers }));
    };
    const stated = { effort: "xhigh" };
    const [long, short, unnamed] = [user("long"), user("short"), user()];
    await long.say("max look", stated);
    await long.say(undefined, stated);
    const before = [
      await long.say("low", stated),
      await short.say("max one", stated),
      await unnamed.say("max two"),
    ];

    await proxy.restart();
    const after = [await long.say("high", stated), await short.say("low", stated), await unnamed.say("low")];
    for (const [n, { sent }] of after.entries()) expectContinued(before[n].sent, sent);
    expect(after.map(({ sent }) => sent.effort)).toEqual(["high", "low", "low"]);
  });

  test.runIf(hasHistory(commit)).each(["1.19.5", "2.2.5"])("in OpenCode %s", async (version) => {
    const { host, jev, upstream, options } = closing(await stage(version));
    const claude = closing(await fakeAnthropic({ model: upstream.model }));
    jev.choose = byName;
    async function serve(folder) {
      const anthropic = host.provider("anthropic", { baseURL: claude.baseUrl, apiKey: "dummy" });
      host.configure({ plugin: [[folder, options]], model: MODEL, ...anthropic });
      await host.serve();
    }
    const onClaude = { model: "anthropic/claude-opus-5-5", variant: "jev" };
    const conversations = [
      { fake: upstream, prompts: ["max one"] },
      { fake: upstream, prompts: ["max: list files", "low"] },
      { fake: claude, prompts: ["max: list files", "low"], pick: onClaude },
      { fake: claude, prompts: ["max two"], pick: onClaude },
      // One step old, and then no longer routed.
      { fake: claude, prompts: ["max three"], pick: onClaude, later: { ...onClaude, variant: "xhigh" } },
    ];

    await serve(released(commit));
    for (const each of conversations) {
      each.id = await host.session();
      for (const text of each.prompts) await host.prompt(each.id, text, each.pick);
      each.before = each.fake.steps().at(-1);
    }
    await serve(ROOT);
    for (const { fake, id, pick, later = pick, before } of conversations) {
      await host.prompt(id, "xhigh", later);
      expectContinued(before, fake.steps().at(-1));
      expect(fake.steps().at(-1).effort).toBe("xhigh");
    }
  });
});
