import { whole } from "../../format.ts";
import { EFFORTS, isEffort } from "../../routing/effort.ts";
import { percentOf } from "./format.ts";
import { effortClass, html, type Markup } from "./html.ts";
import type { ChartedConversation, ChartStep } from "./recent-conversations.ts";

const WIDTH = 1000;
const LEFT_MARGIN = 64;
const LANE_HEIGHT = 30;
const CACHE_HEIGHT = 28;

function cachedShare({ input_tokens: input, cached_input_tokens: cached }: ChartStep): number | null {
  return input && cached !== null ? Math.min(1, cached / input) : null;
}

function mark({ source }: ChartStep, x: number, y: number, r: number): Markup {
  if (source === "fallback")
    return html`<rect class="mark" x="${x - r}" y="${y - r}" width="${2 * r}" height="${2 * r}"/>`;
  return html`<circle class="mark${source === "predicted" && " predicted"}" cx="${x}" cy="${y}" r="${r}"/>`;
}

/** Effort step by step, above the share of each step's input that came from the cache. */
export function stepChart({ steps, omitted }: ChartedConversation): Markup {
  const used = new Set(
    steps.flatMap(({ effort, verdict }) =>
      isEffort(verdict) ? [effortClass(effort), verdict] : effortClass(effort),
    ),
  );
  const lanes: string[] = ["unknown", ...EFFORTS]
    .filter((name) => used.has(name) || ["low", "medium", "high"].includes(name))
    .reverse();
  const stepWidth = (WIDTH - LEFT_MARGIN) / steps.length;
  const r = Math.min(5, stepWidth * 0.36);
  const bottom = lanes.length * LANE_HEIGHT + 8 + CACHE_HEIGHT;
  const x = (n: number): number => LEFT_MARGIN + (n + 0.5) * stepWidth;
  const y = (effort: string | null): number => (lanes.indexOf(effortClass(effort)) + 0.5) * LANE_HEIGHT;
  const tickEvery = steps.length > 100 ? 20 : steps.length > 20 ? 5 : 1;

  const draw = (step: ChartStep, n: number): Markup => {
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

  return html`<svg viewBox="0 0 ${WIDTH + 12} ${bottom + 22}" role="img" aria-label="Effort and cached share of each step">
${lanes.map((name) => html`<text y="${y(name) + 4}">${name}</text><line x1="${LEFT_MARGIN}" x2="${WIDTH}" y1="${y(name)}" y2="${y(name)}"/>`)}
<text y="${bottom - 9}">cached</text><text y="${bottom + 16}">step</text>
<path class="path" d="${steps.map(({ effort }, n) => html`${n === 0 ? html`M${LEFT_MARGIN} ` : "V"}${y(effort)}H${x(n + 0.5)}`)}"/>
${steps.map(draw)}</svg>`;
}
