import { describe, expect, test, vi } from "vitest";
import { byEvidence } from "../fakes/jev.ts";
import { scripted } from "../fakes/script.ts";
import { json } from "../fakes/server.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";
import { terminal } from "./terminal.ts";

function open({ box, host, upstream }) {
  box.write(".config/opencode/tui.json", { plugin: [ROOT] });
  const ui = terminal(box, host.generation === 2 ? [host.binary, "--standalone"] : ["env", host.binary]);
  const ended = () => box.log().filter(({ kind }) => kind === "step");
  return {
    ...ui,
    /** Sends a prompt, and gives the efforts of the turn's steps. */
    async turn(text, steps = 1) {
      const before = upstream.steps().length;
      await ui.enter(text);
      await vi.waitFor(() => expect(ended()).toHaveLength(before + steps), { timeout: 60_000 });
      await ui.hides(/esc.*upt/);
      return upstream
        .steps()
        .slice(before)
        .map(({ effort }) => effort);
    },
    async steer(text, badge) {
      await ui.enter(`/jev ${text}`, new RegExp(`┃ +/jev ${text}`));
      await ui.shows(badge);
    },
    async bareJev() {
      await ui.enter("/jev", /Show and steer/);
      // OpenCode 2 first completes a command that can take arguments.
      if (host.generation === 2) await ui.hides(/Show and steer/).then(() => ui.press("Enter"));
    },
  };
}

describe.each(["1.19.5", "2.2.5"])("the terminal UI of OpenCode %s", (version) => {
  test("/jev steers with no model call and no cache miss, and gives reasons", async () => {
    const s = closing(await stage(version));
    const { jev, upstream } = s;
    jev.choose = (state, labels) =>
      [byEvidence(state)].find((each) => labels.includes(each)) ??
      (byEvidence(state) === "low" ? labels[0] : labels.at(-1));
    const ui = open(s);
    await ui.shows(/GPT-6 Astra/);

    // The host draws its prompt before it has loaded the plugin.
    ui.type("/jev");
    await ui.shows(/Show and steer/);
    ui.press("C-u");
    await ui.hides(/┃ +\/jev/);

    // Before any tool has run, since OpenCode 1 draws a tool's output over toasts that began on the home screen.
    await ui.steer("louder", /Use \/jev <effort>/);
    await ui.shows(/┃ +\/jev louder/);
    ui.press("C-u");
    await ui.hides(/louder/);

    await ui.steer("cap medium", /\[cap medium\]/);
    expect(await ui.turn("list files", 2)).toEqual(["medium", "low"]);
    await ui.shows(/\[cap medium\] low · after bookkeeping · jev 90%/);

    await ui.steer("max", /\[cap medium, next turn max\]/);
    expect(await ui.turn("again list files", 2)).toEqual(["max", "max"]);
    await ui.shows(/\[cap medium\] max · your \/jev/);

    await ui.steer("off", /\[jev off\]/);
    const asked = jev.calls.length;
    expect([await ui.turn("hello"), jev.calls.length]).toEqual([["medium"], asked]);

    await ui.steer("on", /^(?![\s\S]*\[jev off\])/);

    // In mid-turn: the first step waits for its verdict until the command has been taken.
    jev.intercept = async () => {
      jev.intercept = undefined;
      await ui.steer("floor high", /\[floor high\]/);
    };
    expect(await ui.turn("break things", 3)).toEqual(["high", "high", "xhigh"]);

    await ui.bareJev();
    await ui.shows(/Effort mix/);
    expect(ui.screen()).toMatch(
      /medium +on your prompt · your cap[\s\S]*xhigh +after a failure · jev 90% +\d+ ms +9\d%/,
    );
    expect(ui.screen()).toMatch(/Set with \/jev: floor high[\s\S]*Cost: \$0\.\d+[\s\S]*Log: \//);
    ui.press("Enter");
    await ui.shows(/stop routing/);
    ui.press("Enter");
    await ui.hides(/\[floor high\]/);

    expect(upstream.steps()).toHaveLength(8);
    expect(upstream.requests.filter(({ raw }) => raw.includes("/jev "))).toEqual([]);
    expectPrefixIntact(upstream.steps());
    expectCacheHits(upstream.steps());

    await ui.turn("delegate", 4);
    await ui.bareJev();
    await ui.shows(/Cost: \$0\.\d+, including \$0\.\d+ for 1 subagent/);
    ui.press("Escape");
    await ui.hides(/Effort mix/);

    jev.intercept = (_, response) => json(response, 401, {}) ?? true;
    await ui.enter("once more");
    await ui.shows(/rejected its key/);
    await ui.shows(/medium · ! fallback/);
    expect(ui.screen()).not.toContain("jev-router: ");
  });

  test("Auto survives Plan, and the prompt bar names the model that runs", async () => {
    const s = closing(await stage(version));
    s.configure({}, { model: "jev-router/gpt-auto", agent: { plan: { model: "jev-router/gpt-6-luna" } } });
    s.upstream.model = scripted();
    s.jev.choose = ({ prompt }) => prompt?.split(" ")[0] ?? "low";
    const ui = open(s);
    const nextAgent = () => ui.press(s.host.generation === 2 ? "BTab" : "Tab");
    await ui.shows(/Auto/);
    await ui.turn("simple work");
    await ui.shows(/Auto: gpt-6.1-terra \(simple\) · medium/);

    nextAgent();
    await ui.shows(/┃ +Plan · GPT-6 Luna/);
    await ui.turn("simple plan");
    await ui.shows(/Auto waits/);
    nextAgent();
    await ui.shows(/┃ +Build · /);
    await ui.turn("complex work");
    await ui.shows(/Auto: gpt-6-astra \(complex\)/);
    await ui.shows(/┃ +Build · GPT-6 Astra/);

    await ui.enter("/models", /Switch model/);
    await ui.shows(/Select model/);
    await ui.enter("GPT-6 Luna", /GPT-6 Luna[\s\S]*GPT-6 Luna/);
    await ui.shows(/Select variant/);
    ui.press("Escape");
    await ui.hides(/Select variant/);
    await ui.shows(/┃ +Build · GPT-6 Luna/);
    await ui.turn("complex again");
    await ui.shows(/Auto paused/);
    expect(s.upstream.steps().map(({ body }) => body.model)).toEqual([
      "gpt-6.1-terra",
      "gpt-6-luna",
      "gpt-6-astra",
      "gpt-6-luna",
    ]);
  });
});
