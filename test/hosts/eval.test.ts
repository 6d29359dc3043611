import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test, vi } from "vitest";
import { stripping } from "../fakes/gateway.ts";
import { scripted, shell } from "../fakes/script.ts";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage, UPSTREAM_KEY } from "./stage.ts";

const listings = (count) => Array.from({ length: count }, () => shell("ls"));
// It earns the solve only if the check is still hidden and no earlier attempt has been here.
const solve = shell("test ! -e check.sh && echo once >> answer");

async function stageTasks(version, plays) {
  const staged = closing(await stage(version));
  const { box, host, upstream } = staged;
  upstream.model = scripted(
    Object.fromEntries(Object.entries(plays).map(([name, play]) => [`Do ${name}`, play])),
  );
  for (const name of Object.keys(plays)) {
    const task = { prompt: `- Do ${name}.`, folder: "files", hidden: "hidden", check: "sh check.sh" };
    box.write(`tasks/${name}/task.json`, task);
    box.write(`tasks/${name}/files/a.txt`, "hello\n");
    box.write(`tasks/${name}/hidden/check.sh`, 'test "$(cat answer)" = once\n');
  }
  const command = [join(ROOT, "bin/cli.js"), "eval", "../tasks", "--opencode", host.binary, "--repeats", "1"];
  const start = (...flags) => box.start(process.execPath, [...command, ...flags]);
  async function run(...flags) {
    const ended = await start("--yes", "--json", ...flags).exited();
    return { ...ended, report: ended.stdout && JSON.parse(ended.stdout) };
  }
  return {
    ...staged,
    start,
    run,
    results: () => readFileSync(join(box.project, "eval-results.jsonl"), "utf8"),
  };
}

test("finds a planted difference, and none between identical arms", async () => {
  const { run, start, configure, box, results } = await stageTasks("2.2.5", {
    one: [...listings(2), solve],
    two: [...listings(2), solve],
    three: [...listings(3), solve],
  });
  configure({ shadow: true, decisionsLogPath: false });
  const config = () => readFileSync(join(box.home, ".config/opencode/opencode.json"), "utf8");
  const before = config();
  const { code, report, output } = await run("--arms", "medium,medium,high");

  expect(code, output).toBe(0);
  expect(report.arms.map(({ arm, solves }) => `${arm} ${solves}`)).toEqual([
    "medium 3",
    "medium-2 3",
    "high 3",
  ]);
  expect(report.arms[0].mean.steps).toBeCloseTo(13 / 3);
  // The fake reasons for longer at high effort. Wall time is real noise, so nothing is asked of it.
  const [control, planted] = report.comparisons;
  expect(planted).toMatchObject({ arm: "high", against: "medium", output_tokens: { verdict: "higher" } });
  expect(planted.cost.mean).toBeGreaterThan(0);
  for (const measure of ["solved", "steps", "output_tokens"])
    expect(control[measure]).toMatchObject({ mean: 0, verdict: "no detectable difference" });
  expect(control.cost.verdict).toBe("no detectable difference");

  expect(config()).toBe(before);
  expect(existsSync(box.stateDir)).toBe(false);
  expect(output + results()).not.toContain("dummy-key");
  expect(readdirSync(join(box.home, "tmp")).filter((name) => name.startsWith("jev-eval"))).toEqual([]);
  const again = await start("--arms", "medium,medium,high").exited();
  expect(again.stdout).toMatch(/high against medium .*\n(?:.*\n){3} {2}Output tokens +\+2,080 .* higher/);
});

test.each(["1.19.5", "2.2.5"])(
  "runs OpenCode %s on the user's own settings, loaded once",
  async (version) => {
    const { run, host, box, options, efforts, jev, upstream } = await stageTasks(version, { one: [solve] });
    box.write(".config/opencode/jev.key", `${jev.key}\n`);
    box.env.MY_KEY = UPSTREAM_KEY;
    const own = {
      ...options,
      maxEffort: undefined,
      jevApiKey: "{file:jev.key}",
      upstreamApiKey: "{env:MY_KEY}",
    };
    host.configure({ plugin: [[relative(join(box.home, ".config/opencode"), ROOT), own]] });
    jev.choose = (state, labels) =>
      labels.includes("simple") ? "simple" : state.new_user_message ? "high" : labels[0];
    const { code, report, output } = await run("--arms", "xhigh,routed,auto");

    expect(code, output).toBe(0);
    expect(efforts()).toEqual(["xhigh", "xhigh", "high", "low", "high", "medium"]);
    expect(upstream.steps().at(-1).body.model).toBe("gpt-6.1-terra");
    expect(upstream.steps()[0].headers.authorization).toBe(`Bearer ${UPSTREAM_KEY}`);
    for (const arm of report.arms)
      expect(arm).toMatchObject({ solves: 1, with_fallbacks: 0, mean: { steps: 2 } });
    expect(report.comparisons[0].cost.verdict).toBe("too few tasks");
  },
);

test("stops at the cap within an attempt, and resumes after that and after an interrupt", async () => {
  let pause = "sleep 60";
  const { run, start, upstream, forget, efforts } = await stageTasks("2.2.5", {
    // OpenCode 2 reports a step's usage only once its tools have run, so the cap strikes in the second.
    one: [shell("ls"), (request) => shell(pause)(request), solve],
  });
  const unasked = await start().exited();
  expect(unasked).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/3, .*\$10\.00.*unattended.*--yes/s),
  });
  expect(upstream.requests).toEqual([]);

  const capped = await run("--arms", "high,low", "--cap", "0.001");
  expect(capped).toMatchObject({
    code: 1,
    report: { finished: 0 },
    stderr: expect.stringMatching(/Raise --cap/),
  });
  expect(capped.report.spent).toBeGreaterThan(0.001);
  expect((await run("--arms", "high,low", "--cap", "0.001")).report.spent).toBe(capped.report.spent);
  expect(efforts().length).toBeLessThanOrEqual(2);
  expect((await run("--arms", "high,max")).stderr).toContain("differs in its arms");

  pause = "ls";
  upstream.intercept = ({ body }) => body?.reasoning?.effort === "low";
  const running = start("--yes", "--arms", "high,low");
  await vi.waitUntil(() => upstream.requests.at(-1).body?.reasoning?.effort === "low", { timeout: 90_000 });
  running.child.kill("SIGINT");
  expect(await running.exited()).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 of 2 attempts"),
  });

  upstream.intercept = undefined;
  forget();
  const { code, report } = await run("--arms", "high,low");
  expect(code).toBe(0);
  expect(efforts()).toEqual(["low", "low", "low", "low"]);
  expect(report.spent).toBeCloseTo(
    capped.report.spent + report.arms[0].mean.cost + report.arms[1].mean.cost,
    6,
  );
});

test("shows a refused key as an error and not as a failed solve, without the key", async () => {
  const { run, upstream, results } = await stageTasks("2.2.5", { one: [solve] });
  upstream.intercept = (_, response) => {
    response.writeHead(401, { "content-type": "application/json" });
    return response.end(JSON.stringify({ error: { message: `Incorrect API key: ${UPSTREAM_KEY}` } }));
  };
  const { code, report, output } = await run("--arms", "low,high");

  expect(code).toBe(1);
  expect(report).toMatchObject({ finished: 0, errors: [{ arm: "low" }, { arm: "high" }] });
  expect(output).toContain("Incorrect API key");
  expect(output + results()).not.toContain(UPSTREAM_KEY);
});

test.each(["1.19.5", "2.2.5"])(
  "on OpenCode %s, counts a subagent with a model and an effort of its own",
  async (version) => {
    const { run, configure, upstream, host, efforts } = await stageTasks(version, { one: [] });
    upstream.model = scripted({ "Do one": [host.subagent("list files")], "list files": [shell("ls")] });
    configure(
      { maxEffort: undefined },
      {
        model: "openai/gpt-6-sol",
        provider: { openai: { options: { baseURL: upstream.baseUrl, apiKey: UPSTREAM_KEY } } },
        agent: { general: { model: "openai/gpt-6-luna", reasoningEffort: "medium" } },
      },
    );
    const { report, output } = await run("--arms", "xhigh,low");
    expect(efforts(), output).toEqual([...Array(4).fill("xhigh"), ...Array(4).fill("low")]);
    expect(report.arms.map(({ mean }) => mean.steps)).toEqual([4, 4]);
  },
);

test("takes no figures for the routed arm through a gateway that strips updates", async () => {
  const { run, upstream } = await stageTasks("2.2.5", { one: [solve] });
  upstream.gateway = stripping;
  expect((await run("--arms", "high,routed")).report).toMatchObject({
    finished: 1,
    errors: [{ arm: "routed", error: expect.stringContaining("removes them") }],
  });
});
