import { counted } from "../../format.ts";
import { isStep } from "../../log/reader.ts";
import { comparisonCharts, stepChart } from "./charts.ts";
import type { Entries } from "./entries.ts";
import { effortClass, html, type Markup } from "./html.ts";
import {
  comparisonSection,
  dearestSection,
  detailSections,
  effortSection,
  keyFigures,
  percentOf,
  quotaSection,
  type ReportSection,
  type ReportTable,
  scopeOf,
  utcMinute,
} from "./sections.ts";
import type { ReportSummary } from "./summary.ts";

const CHARTED_CONVERSATIONS = 5;
const CHARTED_STEPS = 200;

const MEASURES = [
  ["Requests", "requests"],
  ["Output tokens", "outputTokens"],
  ["Time", "durationMs"],
  ["Cost", "costUsd"],
] as const;

function effortMix({ byEffort }: ReportSummary): Markup {
  const groups = Object.entries(byEffort);
  const stacks = MEASURES.map(([title, measure]) => {
    const total = groups.reduce((sum, [, usage]) => sum + (usage[measure] ?? 0), 0);
    const parts = groups.map(([effort, { [measure]: part }]) =>
      part
        ? html`<div class="${effortClass(effort)}" style="width:${(100 * part) / total}%" title="${effort}: ${percentOf(part, total)}"></div>`
        : false,
    );
    return total > 0 && html`<span>${title}</span><div class="stack">${parts}</div>`;
  });
  return html`<section><h2>Effort mix</h2><div class="mix">${stacks}</div>
<p class="legend">${groups.map(([effort]) => html`<span class="${effortClass(effort)}"><i>■</i> ${effort}</span> `)}</p></section>`;
}

/** The steps of the latest conversations, with their subagents', the newest conversation first. */
function latestConversations(requests: Entries): Entries[] {
  const all = [...Map.groupBy(requests.filter(isStep).reverse(), (step) => step.rootSession).values()];
  const longer = all.filter((steps) => steps.length > 1);
  return (longer.length > 0 ? longer : all).slice(0, CHARTED_CONVERSATIONS).map((steps) => steps.reverse());
}

/** The chart is drawn twice, since its text would be too small to read if it shrank to a phone's width. */
function conversationChart(all: Entries): Markup {
  const steps = all.slice(-CHARTED_STEPS);
  const omitted = all.length - steps.length;
  const { rootSession, time = null } = steps.at(-1) ?? {};
  return html`<figure><figcaption>${rootSession ?? "Requests with no session"} · ${omitted > 0 && "last "}${counted(steps.length, "step")} · ${utcMinute(time)}</figcaption>
<div class="wide">${stepChart(steps, omitted, 1000)}</div><div class="narrow">${stepChart(steps, omitted, 320)}</div></figure>`;
}

function stepByStep([latest, ...earlier]: readonly Entries[]): Markup | false {
  if (!latest) return false;
  return html`<section><h2>Effort step by step</h2>${conversationChart(latest)}
<p class="legend"><span>● sent</span> <span>○ sent on a prediction</span> <span>■ fallback</span> <span>× the verdict, where it differs</span></p>
${earlier.length > 0 && html`<details><summary>Earlier conversations</summary>${earlier.map(conversationChart)}</details>`}</section>`;
}

/** On a phone, a table with long rows becomes a list, in which each cell shows its own heading. */
function table({ head, rows }: ReportTable): Markup {
  const isLong = head.length > 5 || rows.some((row) => row.slice(1).some((cell) => cell.length > 22));
  const body = rows.map(
    ([label = "", ...cells]) =>
      html`<tr><th scope="row">${label}</th>${cells.map((cell, n) => html`<td data-heading="${head[n + 1] ?? ""}">${cell}</td>`)}</tr>`,
  );
  return html`<table class="${isLong && "long"}"><thead><tr>${head.map((cell) => html`<th>${cell}</th>`)}</tr></thead><tbody>${body}</tbody></table>`;
}

function content({ tables, notes }: ReportSection): Markup {
  return html`${tables.map(table)}${notes.map((note) => html`<p>${note}</p>`)}`;
}

/** One file with no script, whose policy lets it load nothing. */
export function renderPage(summary: ReportSummary, requests: Entries): string {
  const [first = "", ...others] = summary.opening;
  const charts = summary.comparison !== null && comparisonCharts(summary.comparison);
  const folded = [...effortSection(summary), ...detailSections(summary)];
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Jev router report</title>${STYLE}</head>
<body><header><h1>Jev router report</h1><p>${scopeOf(summary)}</p></header>
<section class="opening"><h2>${first}</h2>${others.map((sentence) => html`<p>${sentence}</p>`)}</section>
<dl>${keyFigures(summary).map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
${comparisonSection(summary).map((each) => html`<section>${charts}${content(each)}</section>`)}
${quotaSection(summary).map((each) => html`<section><h2>${each.title}</h2>${content(each)}</section>`)}
${summary.requests > 0 && effortMix(summary)}
${stepByStep(latestConversations(requests))}
${folded.length > 0 && html`<section>${dearestSection(summary).map(content)}${folded.map((each) => html`<details><summary>${each.title}</summary>${content(each)}</details>`)}</section>`}
</body></html>
`.source;
}

const STYLE: Markup = html`<style>
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --ink: #1a1f2b; --soft: #5b6475; --rule: #e3e6ec; --tint: #64789c;
  --none: #7f93a8; --low: #1f9e89; --medium: #3b7ddd; --high: #e09112; --xhigh: #dc5536; --max: #a63bb0;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #181d27; --ink: #e8ebf1; --soft: #9ba5b7; --rule: #2a3140; --tint: #7f93b8;
    --none: #9fb2c6; --low: #3cc4ac; --medium: #639ef5; --high: #f2b03f; --xhigh: #f47a5c; --max: #d078d9;
  }
}
.none { --tint: var(--none) } .low { --tint: var(--low) } .medium { --tint: var(--medium) }
.high { --tint: var(--high) } .xhigh { --tint: var(--xhigh) } .max { --tint: var(--max) }
* { box-sizing: border-box }
body { display: grid; grid-template-columns: minmax(0, 1fr); gap: 12px; margin: 0 auto; padding: 20px; max-width: 1100px;
  background: var(--page); color: var(--ink); font: 14px/1.5 system-ui, sans-serif;
  font-variant-numeric: tabular-nums; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 22px }
h2 { margin: 0 0 6px; font-size: 16px }
p { margin: 2px 0 0; color: var(--soft) }
.opening h2 { margin: 0; font-size: 20px; line-height: 1.35 }
.opening p { margin-top: 6px; color: var(--ink); font-size: 16px }
section, dl:has(div) { margin: 0; padding: 12px 18px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px }
dl { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 4px 16px }
dt, thead, td::before { color: var(--soft); font-size: 12px }
dd { margin: 0; font-size: 24px; font-weight: 600 }
table { width: 100%; margin-bottom: 10px; border-collapse: collapse }
tr { border-bottom: 1px solid var(--rule) }
th, td { padding: 3px 0 3px 14px; text-align: right; font-weight: 400 }
th:first-child { padding-left: 0; text-align: left }
.mix { display: grid; grid-template-columns: max-content 1fr; gap: 4px 14px; align-items: center; color: var(--soft) }
.stack { display: flex; height: 18px; overflow: hidden; border-radius: 5px }
.stack div { background: var(--tint); box-shadow: -1px 0 var(--card) }
.legend span { margin-right: 16px; white-space: nowrap }
.legend i { color: var(--tint); font-style: normal }
summary { padding: 2px 0; cursor: pointer }
details[open] { margin-bottom: 14px }
.charts { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 360px), 1fr)); gap: 10px 40px }
figure { margin: 0 0 6px }
.narrow { display: none; max-width: 420px }
svg { display: block; width: 100% }
svg text { fill: var(--soft); font-size: 12px }
svg line { stroke: var(--rule) }
.path { fill: none; stroke: var(--soft); opacity: .55 }
.mark { fill: var(--tint); stroke: var(--tint); stroke-width: 1.6 }
.mark.predicted { fill: var(--card) }
.verdict { stroke: var(--ink); stroke-width: 1.4 }
.cached { fill: var(--tint); opacity: .55 }
.bin { fill: var(--tint) }
svg .typical { stroke: var(--ink); stroke-width: 2 }
svg .same { stroke: var(--soft); stroke-dasharray: 3 3 }
.interval line { stroke: var(--tint); stroke-width: 3; stroke-linecap: round }
.interval circle { fill: var(--card); stroke: var(--tint); stroke-width: 2 }
.interval.detected circle { fill: var(--tint) }
@media (max-width: 760px) {
  body { gap: 8px; padding: 10px; font-size: 13px }
  section, dl:has(div) { padding: 10px 12px }
  .opening h2, dd { font-size: 16px }
  dl { display: grid; grid-template-columns: repeat(3, auto) }
  .opening p { font-size: 14px }
  .wide, .long thead th + th { display: none }
  .narrow { display: block }
  th, td { padding-left: 6px; font-size: 12px; overflow-wrap: normal }
  tbody th, .long td { overflow-wrap: anywhere }
  .long tr { display: flex; flex-wrap: wrap; gap: 0 12px; padding: 3px 0 }
  .long :is(th, td) { padding: 0; text-align: left }
  .long tbody th { font-weight: 600 }
  .long td::before { content: attr(data-heading) " " }
}
</style>`;
