import { expect, test, vi } from "vitest";
import { json } from "../fakes/server.ts";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";
import { terminal } from "./terminal.ts";

function open(box, host) {
  if (host.generation === 2) return terminal(box, [host.binary, "--standalone"]);
  box.write(".config/opencode/tui.json", { plugin: [ROOT] });
  return terminal(box, ["env", host.binary]);
}

test.each(["1.19.5", "2.2.5"])("OpenCode %s shows the effort, /jev and notices", async (version) => {
  const { box, host, jev, upstream } = closing(await stage(version));
  const ui = open(box, host);
  await ui.shows(/GPT-6 Astra/);
  await ui.enter("break things");
  await ui.shows(/Done\./);
  await ui.shows(/jev · xhigh/);

  const requests = upstream.requests.length;
  await ui.enter("/jev", /Show routed efforts/);
  await ui.shows(/Effort mix: 1 low, 1 high, 1 xhigh/);
  expect(ui.screen()).toMatch(/low +jev +low +\d+ ms +9\d%/);
  expect(ui.screen()).toMatch(/Cached input: \d+%[\s\S]*Classifier wait: \d[\s\S]*Log: \//);
  expect(upstream.requests).toHaveLength(requests);
  ui.press("Enter");

  jev.intercept = (_, response) => json(response, 401, {}) ?? true;
  await ui.shows(/^(?![\s\S]*Effort mix)/);
  await ui.enter("once more");
  await ui.shows(/rejected its key/);
  await ui.shows(/! fallback · high/);
  expect(ui.screen()).not.toContain("jev-router: ");
});

test.each(["1.19.5", "2.2.5"])("OpenCode %s shows Auto's tier, prompt after prompt", async (version) => {
  const { box, host, jev, configure, upstream } = closing(await stage(version));
  configure({}, { model: "jev-router/gpt-auto" });
  jev.choose = ({ prompt }) => prompt?.split(" ")[0] ?? "low";
  const ui = open(box, host);
  await ui.shows(/Auto/);
  for (const tier of ["simple", "complex"]) {
    await ui.enter(`${tier} work`);
    await ui.shows(new RegExp(`auto: ${tier} · jev · low`));
    await vi.waitFor(() => expect(box.log().at(-1)).toMatchObject({ outcome: "completed" }));
    await ui.shows(/^(?![\s\S]*interrupt)/);
  }
  expect(upstream.steps().map(({ body }) => body.model)).toEqual(["gpt-6.1-terra", "gpt-6-astra"]);
  await ui.enter("/jev", /Show routed efforts/);
  await ui.shows(/Auto tier: complex/);
});
