import { counted, whole } from "../../format.ts";
import { EFFORTS, isEffort } from "../../routing/effort.ts";
import {
  BIN_FACTOR,
  COMPARISON_ARMS,
  type ComparisonArm,
  type ComparisonFigures,
  showsDifference,
} from "./comparison.ts";
import type { Entries, ReportEntry } from "./entries.ts";
import { effortClass, html, type Markup } from "./html.ts";
import { MEASURE_DISPLAY, percentOf, signedChange } from "./sections.ts";

// The comparison's charts give x in percent and y in pixels, so they fit any width and their text keeps its size.
const AXIS_Y = 164;
const ARM_HEIGHT = 82;
const BAR_HEIGHT = 56;
const INTERVAL_HEIGHT = 52;
const MAX_TICKS = 5;
/** The widest ratio that the axis shows. A longer interval is cut off at its end. */
const MAX_RATIO = 8;
const CHARTED = ["cost", "time", "steps"] as const;

/** Places `from` to `to` across the chart, leaving room at both ends for a label. */
function logScale(from: number, to: number): (value: number) => number {
  return (value) => 8 + 84 * Math.min(1, Math.max(0, Math.log(value / from) / Math.log(to / from)));
}

function tick(x: number, label: string): Markup {
  return html`<line x1="${x}%" x2="${x}%" y1="${AXIS_Y}" y2="${AXIS_Y + 5}"/><text x="${x}%" y="${AXIS_Y + 19}" text-anchor="middle">${label}</text>`;
}

function figure(caption: string, content: readonly Markup[]): Markup {
  return html`<figure><figcaption>${caption}</figcaption><svg height="${AXIS_Y + 26}" role="img" aria-label="${caption}">${content}</svg></figure>`;
}

/** A histogram for each arm, on one scale: of cost, or of time where no cost is known. */
function armsChart(comparison: ComparisonFigures): Markup | false {
  const name = comparison.cost.histogram.length > 0 ? "cost" : "time";
  const { histogram, turns, typical } = comparison[name];
  const { label, format } = MEASURE_DISPLAY[name];
  const [first, last] = [histogram[0], histogram.at(-1)];
  if (!first || !last) return false;
  const [lowest, highest] = [Math.floor(Math.log10(first.from)), Math.floor(Math.log10(last.from)) + 1];
  const x = logScale(10 ** lowest, 10 ** highest);
  const share = (count: number, arm: ComparisonArm): number => count / Math.max(1, turns[arm]);
  const tallest = Math.max(...histogram.flatMap((bin) => COMPARISON_ARMS.map((arm) => share(bin[arm], arm))));

  const arms = COMPARISON_ARMS.map((arm, row) => {
    const base = (row + 1) * ARM_HEIGHT;
    const bars = histogram.map(({ from, [arm]: count }) => {
      const to = from * BIN_FACTOR;
      const height = Math.max(1, (BAR_HEIGHT * share(count, arm)) / tallest);
      return (
        count > 0 &&
        html`<rect class="bin" x="${x(from)}%" width="${0.9 * (x(to) - x(from))}%" y="${base - height}" height="${height}"><title>${counted(count, "turn")} from ${format(from)} to ${format(to)}</title></rect>`
      );
    });
    const middle = typical[arm];
    return html`<g class="arm ${arm === "fixed" && effortClass(comparison.effort)}"><text y="${base - BAR_HEIGHT - 8}">${arm === "routed" ? arm : comparison.effort}: ${counted(turns[arm], "turn")}, typically ${format(middle)}</text>${bars}<line x2="100%" y1="${base}" y2="${base}"/>${
      middle !== null &&
      html`<line class="typical" x1="${x(middle)}%" x2="${x(middle)}%" y1="${base - BAR_HEIGHT - 3}" y2="${base}"/>`
    }</g>`;
  });

  const ticks: Markup[] = [];
  for (let power = lowest; power <= highest; power += Math.ceil((highest - lowest + 1) / MAX_TICKS))
    ticks.push(tick(x(10 ** power), format(10 ** power)));
  return figure(`${label} of a turn, on a logarithmic scale`, [...arms, ...ticks]);
}

/** Each ratio with its interval. One that crosses the line of no difference is drawn hollow. */
function intervalsChart(comparison: ComparisonFigures): Markup | false {
  const ends = CHARTED.flatMap((name) => [comparison[name].low ?? [], comparison[name].high ?? []].flat());
  if (ends.length === 0) return false;
  const widest = Math.max(2, ...ends.map((end) => Math.max(end, 1 / end)));
  const limit = Math.min(MAX_RATIO, 2 ** Math.ceil(Math.log2(widest)));
  const x = logScale(1 / limit, limit);

  const rows = CHARTED.map((name, row) => {
    const { ratio, low, high } = comparison[name];
    const y = (row + 0.7) * INTERVAL_HEIGHT;
    return html`<g class="interval${showsDifference(comparison[name]) && " detected"}"><text y="${y - 14}">${MEASURE_DISPLAY[name].label} ${signedChange(ratio)}</text>${
      ratio !== null &&
      low !== null &&
      high !== null &&
      html`<line x1="${x(low)}%" x2="${x(high)}%" y1="${y}" y2="${y}"/><circle cx="${x(ratio)}%" cy="${y}" r="5"/>`
    }</g>`;
  });
  return figure(`Routed against ${comparison.effort}, with 95% intervals`, [
    html`<line class="same" x1="50%" x2="50%" y1="6" y2="${AXIS_Y}"/><line x2="100%" y1="${AXIS_Y}" y2="${AXIS_Y}"/>`,
    ...rows,
    ...[-1, -0.5, 0, 0.5, 1].map((power) =>
      tick(x(limit ** power), power ? signedChange(limit ** power) : "same"),
    ),
  ]);
}

export function comparisonCharts(comparison: ComparisonFigures): Markup {
  return html`<div class="charts">${armsChart(comparison)}${intervalsChart(comparison)}</div>`;
}

const LEFT_MARGIN = 64;
const LANE_HEIGHT = 30;
const CACHE_HEIGHT = 28;
const MIN_TICK_GAP = 32;

function cachedShare({ input_tokens: input, cached_input_tokens: cached }: ReportEntry): number | null {
  return input && cached !== null ? Math.min(1, cached / input) : null;
}

function mark({ source }: ReportEntry, x: number, y: number, r: number): Markup {
  if (source === "fallback")
    return html`<rect class="mark" x="${x - r}" y="${y - r}" width="${2 * r}" height="${2 * r}"/>`;
  return html`<circle class="mark${source === "predicted" && " predicted"}" cx="${x}" cy="${y}" r="${r}"/>`;
}

/** Effort step by step, above the share of each step's input that came from the cache. */
export function stepChart(steps: Entries, omitted: number, chartWidth: number): Markup {
  const used = new Set(
    steps.flatMap(({ effort, verdict }) =>
      isEffort(verdict) ? [effortClass(effort), verdict] : effortClass(effort),
    ),
  );
  const lanes: string[] = ["unknown", ...EFFORTS]
    .filter((name) => used.has(name) || ["low", "medium", "high"].includes(name))
    .reverse();
  const stepWidth = (chartWidth - LEFT_MARGIN) / steps.length;
  const r = Math.min(5, stepWidth * 0.36);
  const bottom = lanes.length * LANE_HEIGHT + 8 + CACHE_HEIGHT;
  const x = (n: number): number => LEFT_MARGIN + (n + 0.5) * stepWidth;
  const y = (effort: string | null): number => (lanes.indexOf(effortClass(effort)) + 0.5) * LANE_HEIGHT;
  const tickEvery = [1, 5, 20].find((every) => every * stepWidth >= MIN_TICK_GAP) ?? 50;

  const draw = (step: ReportEntry, n: number): Markup => {
    const { effort, source, verdict } = step;
    const number = omitted + n + 1;
    const share = cachedShare(step);
    const height = Math.max(1, (share ?? 0) * CACHE_HEIGHT);
    const width = Math.min(stepWidth * 0.8, 24);
    const facts = [
      effort ?? "unknown",
      step.agent,
      source,
      verdict && `verdict ${verdict}`,
      share !== null && `${percentOf(share)} cached`,
    ];
    return html`<g class="step ${effortClass(effort)}"><title>Step ${whole(number)}: ${facts.filter(Boolean).join(", ")}</title>${[
      mark(step, x(n), y(effort), r),
      isEffort(verdict) &&
        verdict !== effort &&
        html`<path class="verdict" d="M${x(n) - r} ${y(verdict) - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}"/>`,
      share !== null &&
        html`<rect class="cached" x="${x(n) - width / 2}" y="${bottom - height}" width="${width}" height="${height}"/>`,
      number % tickEvery === 0 &&
        html`<text x="${x(n)}" y="${bottom + 16}" text-anchor="middle">${whole(number)}</text>`,
    ]}</g>`;
  };

  return html`<svg viewBox="0 0 ${chartWidth + 12} ${bottom + 22}" role="img" aria-label="Effort and cached share of each step">
${lanes.map((name) => html`<text y="${y(name) + 4}">${name}</text><line x1="${LEFT_MARGIN}" x2="${chartWidth}" y1="${y(name)}" y2="${y(name)}"/>`)}
<text y="${bottom - 9}">cached</text><text y="${bottom + 16}">step</text>
<path class="path" d="${steps.map(({ effort }, n) => html`${n === 0 ? html`M${LEFT_MARGIN} ` : "V"}${y(effort)}H${x(n + 0.5)}`)}"/>
${steps.map(draw)}</svg>`;
}
