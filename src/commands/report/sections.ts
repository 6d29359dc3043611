import { compact, counted, dollars, duration, percent, whole } from "../../format.ts";
import { explainQuota } from "../../log/explain.ts";
import type { CacheFigures } from "./cache.ts";
import { COMPARISON_ARMS, type ComparisonFigures, type TurnMeasure } from "./comparison.ts";
import { type LabelCounts, sumOf, UNKNOWN } from "./entries.ts";
import type { Agreement, ReportFigures, Spending, UsageTotals } from "./summary.ts";

// The figures as tables and notes, which the terminal and the page both render. No string is escaped yet.

export interface ReportTable {
  readonly head: readonly string[];
  /** Each begins with its label. */
  readonly rows: readonly (readonly string[])[];
}

export interface ReportSection {
  readonly title: string;
  readonly tables: readonly ReportTable[];
  readonly notes: readonly string[];
}

export const MEASURE_DISPLAY: Record<TurnMeasure, { label: string; format(value: number | null): string }> = {
  cost: { label: "Cost", format: dollars },
  time: { label: "Time", format: duration },
  steps: {
    label: "Steps",
    format: (value) => value?.toLocaleString("en-US", { maximumFractionDigits: 1 }) ?? "–",
  },
  inputTokens: { label: "Input tokens", format: compact },
  outputTokens: { label: "Output tokens", format: compact },
};
const MEASURES = Object.keys(MEASURE_DISPLAY) as TurnMeasure[];

const CAUSE_LABELS: Readonly<Record<string, string>> = {
  model_change: "a change of model",
  pause: "a pause",
  history_rewritten: "the client rewrote its history",
  after_effort_change: "unexplained, after an effort change",
};

const MAX_DAYS_SHOWN = 31;
/** With fewer conversations than this, their number widens the intervals noticeably. */
const FEW_CONVERSATIONS = 10;

/** Shares have one decimal throughout the report, since miss and fallback rates are often below 1%. */
export function percentOf(part: number | null, total: number | null = 1): string {
  return percent(part === null || total === null ? null : part / total, 1);
}

/** `2027-01-31 09:00 UTC` */
export function utcMinute(time: string | number | null): string {
  return time === null ? UNKNOWN : new Date(time).toISOString().replace(/T(\d\d:\d\d).*/, " $1 UTC");
}

/** `-22%` for a ratio of 0.78. */
export function signedChange(ratio: number | null): string {
  const rounded = Math.round(100 * ((ratio ?? Number.NaN) - 1));
  return Number.isFinite(rounded) ? `${rounded > 0 ? "+" : ""}${whole(rounded || 0)}%` : "–";
}

/** Drops the empty tables and the notes that do not apply, and the section if nothing is left. */
function section(title: string, all: ReportTable[], remarks: (string | false)[] = []): ReportSection[] {
  const tables = all.filter(({ rows }) => rows.length > 0);
  const notes = remarks.filter((note) => note !== false);
  return tables.length + notes.length > 0 ? [{ title, tables, notes }] : [];
}

/** What the report covers, and what it could not use. */
export function scopeOf({ from, to, filter: { since, ...names }, lines }: ReportFigures): string {
  return [
    from !== null && `From ${utcMinute(from)} to ${utcMinute(to)}.`,
    ...Object.entries(names).map(([kind, name]) => name !== null && `Only ${kind} ${name}.`),
    since !== null && `Only since ${utcMinute(since)}.`,
    lines.filtered > 0 && `${counted(lines.filtered, "line")} did not match.`,
    lines.undated > 0 && `Left out ${counted(lines.undated, "line")} with no time.`,
    lines.damaged > 0 && `Skipped ${counted(lines.damaged, "damaged line")}.`,
    lines.other > 0 && `Skipped ${counted(lines.other, "line")} about other events.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function keyFigures({ requests, total, cache, classifier }: ReportFigures): [string, string][] {
  if (requests === 0) return [];
  const isPartial = total.costUsd !== null && total.withoutUsage + total.withoutPrice > 0;
  return [
    ["Requests", whole(requests)],
    [isPartial ? "Known cost at list prices" : "Cost at list prices", dollars(total.costUsd)],
    ["Input cached", percentOf(cache.share)],
    ["Request time", duration(total.durationMs)],
    ["Classifier wait", duration(classifier.waitedMs)],
  ];
}

/** The shares of turns that were interrupted or undone in each arm, their difference and its interval. */
export function interruptions(comparison: ComparisonFigures): string[] {
  const { turns, interruptedOrUndone, interruptedDifference } = comparison;
  const { low, high } = interruptedDifference;
  const [routed = 0, fixed = 0] = COMPARISON_ARMS.map((arm) => interruptedOrUndone[arm] / turns[arm]);
  const points = (share: number): string => `${share > 0 ? "+" : ""}${(100 * share).toFixed(1)}`;
  return [
    percentOf(routed),
    percentOf(fixed),
    Number.isNaN(routed - fixed) ? "–" : points(routed - fixed),
    low === null || high === null ? "too few turns" : `${points(low)} to ${points(high)} points`,
  ];
}

export function whatWasLeftOut({ steered, withoutUpdates, savingQuota }: ComparisonFigures): string {
  const typed = steered - withoutUpdates - savingQuota;
  const causes = [
    typed > 0 && `${counted(typed, "turn")} held by a variant, /jev or another effort that you typed`,
    withoutUpdates > 0 && `${counted(withoutUpdates, "turn")} whose upstream took no updates`,
    savingQuota > 0 && `${counted(savingQuota, "turn")} under saveQuotaAt`,
  ];
  return `Left out ${causes.filter(Boolean).join(", and ")}.`;
}

function whatIsNeeded({ cost, time }: ComparisonFigures): string | false {
  // Where no turn has a price, more turns would bring none.
  const [name, { needed, low }] = cost.histogram.length > 0 ? ["cost", cost] : ["time", time];
  if (!needed) return low === null && "An interval needs turns in both arms, from two conversations or more.";
  const roughly = Number(needed.moreTurns.toPrecision(2));
  return `About ${counted(roughly, "more turn")} would show a difference of ${percent(needed.difference)} in ${name}.`;
}

export function comparisonSection({ comparison }: ReportFigures): ReportSection[] {
  if (!comparison || comparison.turns.routed + comparison.turns.fixed === 0) return [];
  const { effort, cost } = comparison;
  const rows = MEASURES.map((name) => {
    const { label, format } = MEASURE_DISPLAY[name];
    const { typical, ratio, low, high } = comparison[name];
    const interval = low === null ? "too few turns" : `${signedChange(low)} to ${signedChange(high)}`;
    return [label, format(typical.routed), format(typical.fixed), signedChange(ratio), interval];
  });
  const [routed, fixed] = COMPARISON_ARMS.map((arm) =>
    dollars(cost.total[arm] && cost.total[arm] / cost.turns[arm]),
  );
  const head = ["Typical turn", "Routed", `At ${effort}`, "Change", "95% interval"];
  return section(
    `Routed against ${effort}`,
    [{ head, rows: [...rows, ["Interrupted or undone", ...interruptions(comparison)]] }],
    [
      cost.histogram.length > 0 &&
        `Long turns decide a bill: the mean cost was ${routed} routed, ${fixed} at ${effort}.`,
      "The log cannot see the quality of the work. Interruptions are only a hint of it.",
      whatIsNeeded(comparison),
      comparison.steered > 0 && whatWasLeftOut(comparison),
    ],
  );
}

function comparisonTotals(comparison: ComparisonFigures): ReportSection[] {
  const { effort, turns, conversations, partlyPriced, otherEfforts } = comparison;
  const incomplete = partlyPriced.routed + partlyPriced.fixed;
  const rows = COMPARISON_ARMS.map((arm) => [
    arm === "routed" ? arm : effort,
    whole(turns[arm]),
    ...MEASURES.map((name) => MEASURE_DISPLAY[name].format(comparison[name].total[arm])),
  ]);
  return section(
    "Totals of the comparison",
    [{ head: ["Arm", "Turns", ...MEASURES.map((name) => MEASURE_DISPLAY[name].label)], rows }],
    [
      conversations < FEW_CONVERSATIONS &&
        `These turns are from ${counted(conversations, "conversation")}. More conversations narrow the intervals most.`,
      incomplete > 0 &&
        `Some cost is unknown in ${counted(incomplete, "turn")} (${whole(partlyPriced.routed)} routed): only the known part counts.`,
      ...Object.entries(otherEfforts).map(
        ([other, count]) => `Left out ${counted(count, "earlier turn")} compared with ${other}.`,
      ),
    ],
  );
}

export function quotaSection({ quota }: ReportFigures): ReportSection[] {
  const readings = quota.map(({ subscription, at, windows, earlier }) => {
    const limits = explainQuota(windows, earlier, "earlier in that conversation");
    return `Your ${subscription} quota as of ${utcMinute(at)}. ${limits.join("; ")}.`;
  });
  const caveat = "A quota covers your whole account, so other work counts in it too.";
  return section("Quota", [], quota.length > 0 ? [...readings, caveat] : []);
}

function usageTable(heading: string, groups: [string, UsageTotals][], { total }: ReportFigures): ReportTable {
  const rows = groups.map(([label, usage]) => [
    label,
    whole(usage.requests),
    ...[usage.inputTokens, usage.cachedTokens, usage.outputTokens, usage.reasoningTokens].map(compact),
    duration(usage.durationMs),
    dollars(usage.costUsd),
    percentOf(usage.costUsd, total.costUsd),
  ]);
  const head = [heading, "Requests", "Input", "Cached", "Output", "Reasoning", "Time", "Cost", "Of cost"];
  return { head, rows };
}

export function effortSection(figures: ReportFigures): ReportSection[] {
  const { withoutUsage, withoutPrice } = figures.total;
  return section(
    "By effort",
    [usageTable("Effort", Object.entries(figures.byEffort), figures)],
    [
      withoutUsage > 0 && `No usage for ${counted(withoutUsage, "request")}: tokens and cost are incomplete.`,
      withoutPrice > 0 && `No price for ${counted(withoutPrice, "request")}: left out of the cost.`,
    ],
  );
}

function spendingTable(heading: string, dearest: readonly Spending[]): ReportTable {
  const rows = dearest
    .filter(({ costUsd }) => costUsd !== null)
    .map(({ from, requests, costUsd, command, session }) => [
      utcMinute(from),
      whole(requests),
      dollars(costUsd),
      command ?? (session === null ? "(no session)" : "(see --json)"),
    ]);
  return { head: [heading, "Requests", "Cost", "To open it"], rows };
}

export function dearestSection({ turns }: ReportFigures): ReportSection[] {
  return section("Dearest turns", [spendingTable("Dearest turns", turns.dearest.slice(0, 3))]);
}

function standingTable(heading: string, groups: [string, UsageTotals][]): ReportTable {
  const rows = groups.map(([label, { requests, belowOwn, atOwn, aboveOwn, durationMs, costUsd }]) => [
    label,
    whole(requests),
    ...[belowOwn, aboveOwn].map((steps) => percentOf(steps, belowOwn + atOwn + aboveOwn)),
    duration(durationMs),
    dollars(costUsd),
  ]);
  const head = [heading, "Requests", "Below own", "Above own", "Time", "Cost"];
  return { head, rows: rows.some(([label]) => label !== UNKNOWN) ? rows : [] };
}

function shareTable(
  heading: string,
  counts: LabelCounts,
  of = sumOf(Object.values(counts), Number),
): ReportTable {
  const rows = Object.entries(counts).map(([label, count]) => [label, whole(count), percentOf(count, of)]);
  return { head: [heading, "Count", "Share"], rows: of ? rows : [] };
}

function agreementTable(heading: string, { same, below, above, withoutVerdict }: Agreement): ReportTable {
  const counts = {
    "same as the verdict": same,
    "below it": below,
    "above it": above,
    "no verdict": withoutVerdict,
  };
  return shareTable(heading, counts);
}

function cacheSection({
  misses,
  byCause,
  dearest,
  afterChange,
  withoutChange,
}: CacheFigures): ReportSection[] {
  const inWords = (cause: string): string => CAUSE_LABELS[cause] ?? cause;
  const causes = Object.entries(byCause).map(([cause, { count, tokens, costUsd }]) => [
    inWords(cause),
    whole(count),
    compact(tokens),
    dollars(costUsd),
  ]);
  const worst = dearest.map(({ session, at, cause, tokens, costUsd }) => [
    session ?? UNKNOWN,
    utcMinute(at),
    inWords(cause),
    compact(tokens),
    dollars(costUsd),
  ]);
  const rates = Object.entries({ changed: afterChange, unchanged: withoutChange }).map(
    ([label, { steps, misses }]) => [label, whole(steps), whole(misses), percentOf(misses, steps)],
  );
  return section(
    "Cache misses",
    [
      { head: ["Likely cause", "Misses", "Tokens", "Extra cost"], rows: causes },
      { head: ["Dearest misses", "At", "Likely cause", "Tokens", "Extra cost"], rows: worst },
      { head: ["Effort", "Steps", "Misses", "Rate"], rows: rates },
    ],
    [
      misses.costUsd !== null &&
        `${counted(misses.count, "step")} missed the cache, at an extra cost of ${dollars(misses.costUsd)}.`,
      "A miss is a step that read less than half of the previous step's input from the cache.",
      "The rates leave out first steps, and those after a pause, an undo or a change of model.",
    ],
  );
}

function classifierSection(figures: ReportFigures): ReportSection[] {
  const { requests, prediction, shadow, fallbacks, backgroundFailures } = figures;
  const { calls, medianMs, p95Ms, stepsThatWaited, waitedMs } = figures.classifier;
  return section(
    "Classifier",
    [
      agreementTable("Predicted effort", prediction),
      shareTable("Shadow would have chosen", shadow.verdicts),
      agreementTable("Effort under shadow", shadow),
      shareTable("Fallback", fallbacks, requests),
      shareTable("Background failure", backgroundFailures, requests),
    ],
    [
      calls > 0 &&
        `${counted(calls, "call")}: median ${duration(medianMs)}, 95th percentile ${duration(p95Ms)}.`,
      stepsThatWaited > 0 && `${counted(stepsThatWaited, "step")} waited, ${duration(waitedMs)} in all.`,
      prediction.avoidedMs !== null && `Prediction avoided ${duration(prediction.avoidedMs)} of waiting.`,
    ],
  );
}

/** What `--full` adds, and the page folds away. */
export function detailSections(figures: ReportFigures): ReportSection[] {
  const { requests, resent, comparison, turns, conversations, auto } = figures;
  return [
    comparison ? comparisonTotals(comparison) : [],
    section("By model, agent, trigger and day", [
      usageTable("Model", Object.entries(figures.byModel), figures),
      standingTable("Agent", Object.entries(figures.byAgent)),
      standingTable("Trigger", Object.entries(figures.byTrigger)),
      standingTable("Latest days (UTC)", Object.entries(figures.byDay).slice(-MAX_DAYS_SHOWN)),
    ]),
    section("Other dear turns, and conversations", [
      spendingTable("Next dearest turns", turns.dearest.slice(3)),
      spendingTable("Dearest conversations", conversations.dearest),
    ]),
    requests > 0 ? cacheSection(figures.cache) : [],
    classifierSection(figures),
    section("Auto", [
      shareTable("Tier", auto.tiers),
      shareTable("Model", auto.models),
      shareTable("Fallback", auto.fallbacks, auto.prompts),
    ]),
    section(
      "Decisions and outcomes",
      [
        shareTable("Source", figures.sources, requests),
        shareTable("Reason", figures.reasons, requests),
        shareTable("Kind", figures.kinds),
        shareTable("Outcome", figures.outcomes),
      ],
      [resent > 0 && `${counted(resent, "request")} went to the upstream more than once.`],
    ),
  ].flat();
}
