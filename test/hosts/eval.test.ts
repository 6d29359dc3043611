import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { scripted, shell } from "../fakes/script.ts";
import { closing } from "../support/scratch.ts";
import { CLI } from "../support/serve.ts";
import { ROOT } from "./programs.ts";
import { stage, UPSTREAM_KEY } from "./stage.ts";

test.each(["1.19.5", "2.2.5"])(
  "eval runs OpenCode %s on the user's own model and settings, and counts a subagent under its arm",
  async (version) => {
    const { host, box, options, efforts, jev, upstream } = closing(await stage(version));
    upstream.model = scripted({ "Do it": [host.subagent("look")], look: [shell("touch answer")] });
    jev.choose = (state) => (state.new_user_message ? "high" : "medium");
    box.write("task/task.json", { prompt: "- Do it.", folder: "../project", check: "test -e answer" });
    // A relative path and a relative reference must still work from the attempt's folder.
    box.write(".config/opencode/jev.key", `${jev.key}\n`);
    box.env.MY_KEY = UPSTREAM_KEY;
    const own = { ...options, shadow: true, jevApiKey: "{file:jev.key}", upstreamApiKey: "{env:MY_KEY}" };
    host.configure({
      // OpenCode 1 would add this itself.
      $schema: "https://opencode.ai/config.json",
      plugin: [[relative(join(box.home, ".config/opencode"), ROOT), own]],
      model: "openai/gpt-6-sol",
      provider: { openai: { options: { baseURL: upstream.baseUrl, apiKey: UPSTREAM_KEY } } },
      agent: { general: { model: "openai/gpt-6-luna", reasoningEffort: "medium" } },
    });
    const config = () => readFileSync(join(box.home, ".config/opencode/opencode.json"), "utf8");
    const before = config();

    const flags = ["--opencode", host.binary, "--arms", "xhigh,routed", "--repeats", "1", "-y", "--json"];
    const { code, stdout, output } = await box
      .start(process.execPath, [CLI, "eval", "../task", ...flags])
      .exited();

    expect(code, output).toBe(0);
    expect(efforts().join(" ")).toBe("xhigh xhigh xhigh xhigh high high medium medium");
    expect(JSON.parse(stdout).arms).toMatchObject(
      Array(2).fill({ solves: 1, with_fallbacks: 0, mean: { steps: 4 } }),
    );
    expect([config(), existsSync(box.stateDir)]).toEqual([before, false]);
    expect(output + readFileSync(join(box.project, "eval-results.jsonl"), "utf8")).not.toContain("dummy-key");
  },
);
