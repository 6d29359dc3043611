import { EFFORTS, isEffort } from "../../routing/effort.ts";
import type { ChartStep, Conversation } from "./conversations.ts";
import { percent, whole } from "./format.ts";
import { html, type Markup, tint } from "./markup.ts";

const WIDTH = 1000;
const LEFT = 64;
const LANE = 30;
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
export function stepChart({ steps, omitted }: Conversation): Markup {
  const used = new Set(
    steps.flatMap(({ effort, verdict }) => (isEffort(verdict) ? [tint(effort), verdict] : tint(effort))),
  );
  const lanes: string[] = ["unknown", ...EFFORTS]
    .filter((name) => used.has(name) || ["low", "medium", "high"].includes(name))
    .reverse();
  const pitch = (WIDTH - LEFT) / steps.length;
  const r = Math.min(5, pitch * 0.36);
  const floor = lanes.length * LANE + 8 + CACHE_HEIGHT;
  const x = (n: number): number => LEFT + (n + 0.5) * pitch;
  const y = (effort: string | null): number => (lanes.indexOf(tint(effort)) + 0.5) * LANE;
  const tickEvery = steps.length > 100 ? 20 : steps.length > 20 ? 5 : 1;

  const draw = (step: ChartStep, n: number): Markup => {
    const { effort, source, verdict } = step;
    const number = omitted + n + 1;
    const share = cachedShare(step);
    const height = Math.max(1, (share ?? 0) * CACHE_HEIGHT);
    const width = Math.min(pitch * 0.8, 24);
    const facts = [
      effort ?? "unknown",
      source,
      verdict && `verdict ${verdict}`,
      share !== null && `${percent(share)} cached`,
    ];
    return html`<g class="step ${tint(effort)}"><title>Step ${whole(number)}: ${facts.filter(Boolean).join(", ")}</title>${[
      mark(step, x(n), y(effort), r),
      isEffort(verdict) &&
        verdict !== effort &&
        html`<path class="verdict" d="M${x(n) - r} ${y(verdict) - r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}"/>`,
      share !== null &&
        html`<rect class="cached" x="${x(n) - width / 2}" y="${floor - height}" width="${width}" height="${height}"/>`,
      number % tickEvery === 0 &&
        html`<text x="${x(n)}" y="${floor + 16}" text-anchor="middle">${whole(number)}</text>`,
    ]}</g>`;
  };

  return html`<svg viewBox="0 0 ${WIDTH + 12} ${floor + 22}" role="img" aria-label="Effort and cached share of each step">
${lanes.map((name) => html`<text y="${y(name) + 4}">${name}</text><line x1="${LEFT}" x2="${WIDTH}" y1="${y(name)}" y2="${y(name)}"/>`)}
<text y="${floor - 9}">cached</text><text y="${floor + 16}">step</text>
<path class="path" d="${steps.map(({ effort }, n) => html`${n === 0 ? html`M${LEFT} ` : "V"}${y(effort)}H${x(n + 0.5)}`)}"/>
${steps.map(draw)}</svg>`;
}
