import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, test as anyTest, beforeAll, expect } from "vitest";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";
import { launchBrowser, NO_BROWSER } from "./browser.ts";
import { jsonLines, record, writeDemoLog } from "./demo-log.ts";

const test = anyTest.skipIf(NO_BROWSER);

let browser;
beforeAll(async () => {
  if (!NO_BROWSER) browser = await launchBrowser();
}, 60_000);
afterAll(() => browser?.close());

async function open(log, options = {}) {
  const file = join(scratch(), "report.html");
  expect((await cli(["report", log, "--html", file]).exited()).code).toBe(0);
  const page = closing(await browser.newPage({ offline: true, ...options }));
  const url = pathToFileURL(file).href;
  // A load that the page's policy blocks shows as a console message.
  const unexpected = [];
  page.on("request", (request) => request.url() !== url && unexpected.push(request.url()));
  page.on("console", (message) => unexpected.push(message.text()));
  await page.goto(url);
  return { page, unexpected };
}

const brightness = (colour) => colour.match(/\d+/g).reduce((sum, part) => sum + Number(part), 0) / 765;

test.each(["light", "dark"])("the page draws each step in %s, and loads nothing", async (colorScheme) => {
  const log = writeDemoLog(join(scratch(), "log"), 120);
  const { page, unexpected } = await open(log, { colorScheme });

  const [background, foreground] = (
    await page.evaluate(() =>
      ["backgroundColor", "color"].map((name) => getComputedStyle(document.body)[name]),
    )
  ).map(brightness);
  expect(colorScheme === "light" ? background - foreground : foreground - background).toBeGreaterThan(0.7);
  expect(await page.locator("dd").first().textContent()).toBe("120");

  // Each mark is read off the axis, as a person would read it.
  const drawn = await page.locator("details[open] svg").evaluate((svg) => {
    const middle = (node) => node.getBoundingClientRect().top + node.getBoundingClientRect().height / 2;
    const labels = [...svg.querySelectorAll(":scope > text")];
    return [...svg.querySelectorAll(".mark")].map(
      (mark) => labels.find((label) => Math.abs(middle(label) - middle(mark)) < 5)?.textContent,
    );
  });
  expect(drawn).toEqual(
    readLog(log)
      .slice(60)
      .map(({ effort }) => effort),
  );

  await page.locator("summary", { hasText: "ses_demo_1" }).click();
  expect(await page.locator("details[open] .mark").count()).toBe(120);
  await page.setViewportSize({ width: 375, height: 700 });
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(375);
  expect(unexpected).toEqual([]);
});

test("markup in the log stays text", async () => {
  const text = `"'></title></svg><b id=made>&amp;</b>`;
  const fields = [
    "session",
    "model",
    "effort",
    "verdict",
    "source",
    "reason",
    "outcome",
    "fallback",
    "agent",
    "trigger",
  ];
  const log = join(scratch(), "log");
  writeFileSync(log, jsonLines([record(Object.fromEntries(fields.map((name) => [name, text])))]));
  const { page, unexpected } = await open(log);
  expect(await page.locator("#made").count()).toBe(0);
  expect(await page.locator("summary").textContent()).toContain(text);
  expect(await page.locator(".stack div").first().getAttribute("title")).toBe(`${text}: 100.0%`);
  expect(unexpected).toEqual([]);
});

test.each([1100, 375])(
  "at %i pixels, the page leads with the comparison and charts both arms",
  async (width) => {
    const log = writeDemoLog(join(scratch(), "log"), 1200);
    const { page, unexpected } = await open(log, { viewport: { width, height: 800 } });
    const { stdout } = await cli(["report", log], { env: { NO_COLOR: "1" } }).exited();
    expect(await page.locator("h2").first().textContent()).toBe(stdout.split("\n")[0]);

    const lines = readLog(log);
    for (const [row, arm] of ["routed", "fixed"].entries()) {
      const turns = new Set(lines.filter((line) => line.arm === arm).map((line) => line.compared_turn));
      const bins = await page.locator(".arm").nth(row).locator(".bin title").allTextContents();
      expect(bins.reduce((sum, title) => sum + Number.parseInt(title, 10), 0)).toBe(turns.size);
    }
    const edges = await page
      .locator("figure text")
      .evaluateAll((labels) => labels.map((label) => label.getBoundingClientRect().right));
    expect(Math.max(...edges)).toBeLessThan(width);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    expect(unexpected).toEqual([]);
  },
);
