import { counted } from "../../format.ts";
import { comparisonCharts } from "./comparison-charts.ts";
import type { ComparisonFigures } from "./comparison-figures.ts";
import { comparisonSection, comparisonSentence } from "./comparison-section.ts";
import { percentOf, utcMinute } from "./format.ts";
import { effortClass, html, type Markup } from "./html.ts";
import type { ChartedConversation } from "./recent-conversations.ts";
import type { ReportSection, ReportTable } from "./section.ts";
import { headlines, scopeNotes, sections } from "./sections.ts";
import { stepChart } from "./step-chart.ts";
import { STYLE } from "./style.ts";
import type { ReportSummary } from "./summary.ts";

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
  return html`<section class="wide"><h2>Effort mix</h2><div class="mix">${stacks}</div>
<p class="legend">${groups.map(([effort]) => html`<span class="${effortClass(effort)}"><i>■</i> ${effort}</span> `)}</p></section>`;
}

function conversationChart(shown: ChartedConversation, place: number): Markup {
  const { session, omitted, steps } = shown;
  const time = steps.at(-1)?.time ?? null;
  return html`<details${place === 0 && " open"}><summary>${session ?? "Requests with no session"} · ${omitted > 0 && "last "}${counted(steps.length, "step")}${time !== null && ` · ${utcMinute(time)}`}</summary>${stepChart(shown)}</details>`;
}

function stepByStep(conversations: readonly ChartedConversation[]): Markup {
  return html`<section class="wide"><h2>Effort step by step</h2>
<p class="legend"><span>● sent</span> <span>○ sent on a prediction</span> <span>■ fallback</span> <span>× the verdict, where it differs</span></p>
${conversations.map(conversationChart)}</section>`;
}

function table({ head: [first = "", ...others], rows }: ReportTable): Markup {
  const hasBars = rows.some(({ share }) => share > 0);
  const body = rows.map(
    ({ label, share, cells }) =>
      html`<tr class="${effortClass(label)}"><th scope="row">${label}</th>${hasBars && html`<td class="bar"><div style="width:${100 * share}%"></div></td>`}${cells.map((cell) => html`<td>${cell}</td>`)}</tr>`,
  );
  return html`<div class="scrolls"><table><thead><tr><th>${first}</th>${hasBars && html`<td class="bar"></td>`}${others.map((cell) => html`<th>${cell}</th>`)}</tr></thead><tbody>${body}</tbody></table></div>`;
}

function tablesAndNotes({ tables, notes }: ReportSection): Markup {
  return html`${tables.map(table)}${notes.map((note) => html`<p>${note}</p>`)}`;
}

function card(section: ReportSection): Markup {
  const wide = section.tables.some(({ head }) => head.length > 4);
  return html`<section class="${wide && "wide"}"><h2>${section.title}</h2>${tablesAndNotes(section)}</section>\n`;
}

function comparisonCard(comparison: ComparisonFigures): Markup {
  return html`<section class="wide lead"><h2>${comparisonSentence(comparison)}</h2>
${comparisonCharts(comparison)}${tablesAndNotes(comparisonSection(comparison))}</section>`;
}

/** One file with no script, whose policy lets it load nothing. */
export function renderPage(summary: ReportSummary, conversations: readonly ChartedConversation[]): string {
  return html`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Jev router report</title>${STYLE}</head>
<body><header><h1>Jev router report</h1><p>${scopeNotes(summary).join(" ")}</p></header>
${summary.comparison !== null && comparisonCard(summary.comparison)}
<dl>${headlines(summary).map(([label, value]) => html`<div><dt>${label}</dt><dd>${value}</dd></div>`)}</dl>
<main>${summary.requests > 0 && effortMix(summary)}${conversations.length > 0 && stepByStep(conversations)}
${sections(summary).map(card)}</main></body></html>
`.source;
}
