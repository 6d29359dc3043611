import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { json } from "../fakes/server.ts";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";
import { terminal } from "./terminal.ts";

test.each(["1.19.5", "2.2.5"])("OpenCode %s shows the effort, /jev and notices", async (version) => {
  const { box, host, jev, upstream } = closing(await stage(version));
  if (host.generation === 1) box.write(".config/opencode/tui.json", { plugin: [ROOT] });
  const ui = terminal(box, host.generation === 1 ? ["env", host.binary] : [host.binary, "--standalone"]);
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
  if (process.env.SCREENS) writeFileSync(`${process.env.SCREENS}/${version}.ansi`, ui.screen("-e"));
  ui.press("Enter");

  jev.intercept = (_, response) => json(response, 401, {}) ?? true;
  await ui.shows(/^(?![\s\S]*Effort mix)/);
  await ui.enter("once more");
  await ui.shows(/rejected its key/);
  await ui.shows(/! fallback · high/);
  expect(ui.screen()).not.toContain("jev-router: ");
});
