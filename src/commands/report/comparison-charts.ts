import { counted } from "../../format.ts";
import { BIN_FACTOR } from "./compare-measure.ts";
import type { ComparisonArm } from "./compared-turns.ts";
import { type ComparisonFigures, TURN_MEASURES } from "./comparison-figures.ts";
import {
  armLabel,
  COMPARISON_ARMS,
  showsDifference,
  signedChange,
  TURN_MEASURE_DISPLAY,
} from "./comparison-section.ts";
import { effortClass, html, type Markup } from "./html.ts";

// Both charts give x in percent and y in pixels, so they fit any width while their text keeps its size.
const AXIS_Y = 164;
const ARM_HEIGHT = 82;
const BAR_HEIGHT = 56;
const INTERVAL_HEIGHT = 52;
const MAX_TICKS = 5;
/** The widest ratio that the axis shows. A longer interval is cut off at its end. */
const MAX_RATIO = 8;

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
  const { label, format } = TURN_MEASURE_DISPLAY[name];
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
    return html`<g class="arm ${arm === "fixed" && effortClass(comparison.effort)}"><text y="${base - BAR_HEIGHT - 8}">${armLabel(arm, comparison)}: ${counted(turns[arm], "turn")}, typically ${format(middle)}</text>${bars}<line x2="100%" y1="${base}" y2="${base}"/>${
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
  const ends = TURN_MEASURES.flatMap((name) =>
    [comparison[name].low ?? [], comparison[name].high ?? []].flat(),
  );
  if (ends.length === 0) return false;
  const widest = Math.max(2, ...ends.map((end) => Math.max(end, 1 / end)));
  const limit = Math.min(MAX_RATIO, 2 ** Math.ceil(Math.log2(widest)));
  const x = logScale(1 / limit, limit);

  const rows = TURN_MEASURES.map((name, row) => {
    const { ratio, low, high } = comparison[name];
    const y = (row + 0.7) * INTERVAL_HEIGHT;
    return html`<g class="interval${showsDifference(comparison[name]) && " detected"}"><text y="${y - 14}">${TURN_MEASURE_DISPLAY[name].label} ${signedChange(ratio)}</text>${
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
