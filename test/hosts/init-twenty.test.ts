import { test, vi } from "vitest";
import { CONFIGURATIONS } from "./init-configurations.ts";
import { user } from "./init-user.ts";

const VERSIONS = { 1: "1.19.5", 2: "2.2.5" };

// Each runs on one host. With JEV_TEST_BOTH_HOSTS=1, each runs on both.
const CASES = CONFIGURATIONS.flatMap((each) =>
  (process.env.JEV_TEST_BOTH_HOSTS ? [1, 2] : [each.on]).map((on) => [
    each.name,
    VERSIONS[on],
    { ...each, on },
  ]),
);

// A host mostly keeps one core busy.
vi.setConfig({ maxConcurrency: 2 });

test.concurrent.for(CASES)(
  "%s, on OpenCode %s",
  async ([, version, configuration], { expect, onTestFinished }) => {
    const { on, model, becomes, plugins = [], setUp } = configuration;
    const expected = typeof becomes === "object" ? becomes[on] : becomes;
    const u = await user(version);
    onTestFinished(() => u.close());
    await setUp(u);

    const before = await u.prompt();
    expect(before.ran).toMatchObject({ model, plugins });
    const files = u.files();

    const init = await u.command("init", "--yes");
    expect(init, init.output).toMatchObject({ code: 0, stdout: expect.stringContaining(` is ${expected}`) });
    const doctor = await u.command("doctor");
    expect(doctor.stdout.split("\n")[0]).toContain(` is ${expected}`);
    expect(doctor.stdout.match(/^FAIL +\w+/gm), doctor.output).toEqual(
      expected === "not routed" ? ["FAIL  Next"] : null,
    );
    expect(doctor.code).toBe(expected === "not routed" ? 1 : 0);
    expect(init.output + doctor.output).not.toContain("dummy");

    const after = await u.prompt();
    expect(after.ran).toEqual(before.ran);
    const pin = /^pinned at (\w+)/.exec(expected)?.[1];
    const ceiling = /range \w+ to (\w+)/.exec(doctor.stdout)?.[1];
    if (expected === "not routed")
      expect([after.effort, after.logged?.source === "jev"]).toEqual([before.effort, false]);
    else expect([after.effort, after.logged?.source]).toEqual(pin ? [pin, "pinned"] : [ceiling, "jev"]);

    expect(await u.command("init", "--remove", "--yes")).toMatchObject({ code: 0 });
    expect(u.files()).toEqual(files);
    expect(await u.prompt()).toEqual(before);
  },
);
