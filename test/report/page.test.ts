import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, test as anyTest, beforeAll, expect } from "vitest";
import { readLog } from "../support/log.ts";
import { closing, scratch } from "../support/scratch.ts";
import { launchBrowser, NO_BROWSER } from "./browser.ts";
import { writeDemoLog } from "./demo-log.ts";
import { logOf, runReport } from "./run-report.ts";

const test = anyTest.skipIf(NO_BROWSER);

let browser;
beforeAll(async () => {
  if (!NO_BROWSER) browser = await launchBrowser();
}, 60_000);
afterAll(() => browser?.close());

async function open(log, options = {}) {
  const file = join(scratch(), "report.html");
  const summary = JSON.parse((await runReport(log, "--html", file, "--json")).stdout);
  const page = closing(await browser.newPage({ offline: true, ...options }));
  const url = pathToFileURL(file).href;
  // A load that the page's policy blocks shows as a console message.
  const unexpected = [];
  page.on("request", (request) => request.url() !== url && unexpected.push(request.url()));
  page.on("console", (message) => unexpected.push(message.text()));
  await page.goto(url);
  return { page, unexpected, summary };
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
  const drawn = await page.locator("svg:visible").evaluate((svg) => {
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

  await page.getByText("Earlier conversations").click();
  expect(await page.locator(".mark:visible").count()).toBe(120);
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
  const log = logOf([Object.fromEntries(fields.map((name) => [name, text]))]);
  const { page, unexpected } = await open(log);
  expect(await page.locator("#made").count()).toBe(0);
  expect(await page.locator("figcaption").textContent()).toContain(text);
  expect(await page.locator(".stack div").first().getAttribute("title")).toBe(`${text}: 100.0%`);
  expect(unexpected).toEqual([]);
});

/** A comparison, with ids as long as real ones. */
function comparedLog() {
  const demo = readFileSync(writeDemoLog(join(scratch(), "log"), 1200, { compareWith: "high" }), "utf8");
  return logOf(demo.replaceAll("ses_demo_", "ses_d2b5092f8ffezJMYNXiO5GW4"));
}

test("the page opens as the text does, and charts every turn of both arms", async () => {
  const log = comparedLog();
  const { page, summary } = await open(log);
  expect(await page.locator(".opening > *").allTextContents()).toEqual(summary.opening);
  for (const [row, arm] of ["routed", "fixed"].entries()) {
    const turns = new Set(readLog(log).flatMap((line) => (line.arm === arm ? line.compared_turn : [])));
    const bins = await page.locator(".arm").nth(row).locator(".bin title").allTextContents();
    expect(bins.reduce((sum, title) => sum + Number.parseInt(title, 10), 0)).toBe(turns.size);
  }
});

test.each([
  [1100, 1800],
  [375, 2300],
])(
  "%i pixels wide, the page is under %i high, and nothing is cut off once it is unfolded",
  async (width, height) => {
    const { page, unexpected } = await open(comparedLog(), { viewport: { width, height: 900 } });
    expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThan(height);
    for (const summary of await page.locator("summary").all()) await summary.click();

    const cutOff = await page.locator(":is(th, td, dd, p, svg, svg text):visible").evaluateAll((nodes) =>
      nodes
        .filter((node) => {
          const box = node.getBoundingClientRect();
          const frame = node.parentElement.closest("svg, section, body").getBoundingClientRect();
          return box.left < frame.left - 1 || box.right > frame.right + 1 || box.height < 10;
        })
        .map((node) => node.textContent),
    );
    expect(cutOff).toEqual([]);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    expect(unexpected).toEqual([]);
  },
);
