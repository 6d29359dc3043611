import { claudeModel } from "../../catalogue/models.ts";
import { isStep } from "../../log/reader.ts";
import type { QuotaWindow } from "../../routing/decide/quota.ts";
import { EFFORTS, isEffort, rank } from "../../routing/effort.ts";
import { type CacheFigures, cacheFigures } from "./cache.ts";
import { type ComparisonFigures, comparisonFigures } from "./comparison.ts";
import {
  byLabel,
  countBy,
  countOf,
  dearestOf,
  type Entries,
  isoTime,
  isSubagent,
  type LabelCounts,
  type ReportEntry,
  type ReportSelection,
  sumOf,
  UNKNOWN,
} from "./entries.ts";

/** Totals over some requests. A total is `null` if no request reports that figure. */
export interface UsageTotals {
  readonly requests: number;
  readonly withoutUsage: number;
  /** Requests that have usage, but no list price or no cached count to apply it to. */
  readonly withoutPrice: number;
  /** Steps below, at and above the user's own effort, where both efforts are known. */
  readonly belowOwn: number;
  readonly atOwn: number;
  readonly aboveOwn: number;
  readonly inputTokens: number | null;
  readonly cachedTokens: number | null;
  readonly cacheWriteTokens: number | null;
  readonly cacheWriteLongTokens: number | null;
  readonly outputTokens: number | null;
  readonly reasoningTokens: number | null;
  readonly durationMs: number | null;
  readonly costUsd: number | null;
}

/** What one turn or conversation took, with its subagents. */
export interface Spending extends Pick<UsageTotals, "requests" | "durationMs" | "costUsd"> {
  readonly session: string | null;
  /** The host's id for a turn, if it gave one. */
  readonly turn?: string | null;
  readonly from: string | null;
  readonly subagentRequests: number;
  /** The command that opens the session. */
  readonly command: string | null;
}

/** The effort that was sent, against the classifier's verdict on the same step. */
export type Agreement = Record<"steps" | "same" | "below" | "above" | "withoutVerdict", number>;

/** What the latest reply said of a subscription, and the first reply of the same conversation. */
interface QuotaReading {
  readonly subscription: string;
  readonly at: string | null;
  readonly windows: readonly QuotaWindow[];
  readonly earlier: readonly QuotaWindow[] | null;
}

export interface ReportFigures
  extends Record<"byEffort" | "byModel" | "byAgent" | "byTrigger" | "byDay", Record<string, UsageTotals>>,
    Record<"efforts" | "kinds" | "sources" | "reasons" | "outcomes" | "fallbacks", LabelCounts>,
    Record<"turns" | "conversations", { readonly count: number; readonly dearest: readonly Spending[] }>,
    Record<"from" | "to", string | null> {
  readonly comparison: ComparisonFigures | null;
  readonly requests: number;
  /** Requests that went to the upstream more than once. */
  readonly resent: number;
  readonly total: UsageTotals;
  readonly quota: readonly QuotaReading[];
  readonly cache: CacheFigures;
  readonly classifier: Record<"calls" | "stepsThatWaited", number> &
    Record<"medianMs" | "p95Ms" | "waitedMs", number | null>;
  readonly prediction: Agreement & { readonly avoidedMs: number | null };
  readonly shadow: Agreement & { readonly verdicts: LabelCounts };
  /** Classifier calls that failed without holding up or changing a request. */
  readonly backgroundFailures: LabelCounts;
  readonly auto: Record<"tiers" | "models" | "fallbacks", LabelCounts> & { readonly prompts: number };
  readonly filter: Record<keyof ReportSelection["filter"], string | null>;
  readonly lines: ReportSelection["lines"];
}

/** What `--json` prints. */
export type ReportSummary = ReportFigures & { readonly opening: readonly string[] };

const DAY_MS = 86_400_000;

export function summarise(selection: ReportSelection): ReportFigures {
  const { requests, turns, choices, filter, lines } = selection;
  const conversations = Map.groupBy(requests, (entry) => entry.rootSession);
  conversations.delete(null);
  const predicted = requests.filter(({ source }) => source === "predicted");
  const shadowed = requests.filter(({ source }) => source === "shadow");
  const failed = requests.filter(({ source, fallback }) => source === "fallback" || fallback !== null);
  const inBackground = ({ source }: ReportEntry): boolean => source === "predicted" || source === "shadow";
  return {
    comparison: comparisonFigures(selection),
    requests: requests.length,
    resent: countOf(requests, ({ sends }) => (sends ?? 0) > 1),
    efforts: inEffortOrder(countKnown(requests, "effort")),
    total: usageOf(requests),
    byEffort: inEffortOrder(byLabel(requests, (entry) => entry.effort, usageOf)),
    byModel: byLabel(requests, (entry) => entry.model, usageOf),
    byAgent: byLabel(requests, (entry) => entry.agent, usageOf),
    byTrigger: byLabel(requests, (entry) => entry.trigger, usageOf),
    byDay: usageByDay(requests),
    kinds: countBy(requests, (entry) => entry.kind),
    sources: countKnown(requests, "source"),
    reasons: countKnown(requests, "reason"),
    outcomes: countBy(requests, (entry) => entry.outcome),
    turns: {
      count: turns.length,
      dearest: dearestGroups(turns).map((turn) => ({ turn: turn[0]?.turn_id ?? null, ...spendingOf(turn) })),
    },
    conversations: {
      count: conversations.size,
      dearest: dearestGroups([...conversations.values()]).map(spendingOf),
    },
    quota: quotaReadings(requests),
    cache: cacheFigures(selection),
    classifier: classifierFigures(requests),
    prediction: { ...agreementOf(predicted), avoidedMs: sumOf(predicted, waitAvoided) },
    shadow: { ...agreementOf(shadowed), verdicts: inEffortOrder(countKnown(shadowed, "verdict")) },
    fallbacks: countBy(
      failed.filter((entry) => !inBackground(entry)),
      failureOf,
    ),
    backgroundFailures: countBy(failed.filter(inBackground), failureOf),
    auto: {
      prompts: choices.length,
      tiers: countBy(choices, (entry) => entry.tier),
      models: countBy(choices, (entry) => entry.model),
      fallbacks: countKnown(choices, "fallback"),
    },
    from: isoTime(selection.from),
    to: isoTime(selection.to),
    filter: { ...filter, since: isoTime(filter.since) },
    lines,
  };
}

function countKnown(
  entries: Entries,
  field: "effort" | "verdict" | "source" | "reason" | "fallback",
): LabelCounts {
  const known = entries.filter((entry) => entry[field] !== null);
  return countBy(known, (entry) => entry[field]);
}

function inEffortOrder<T>(byEffort: Record<string, T>): Record<string, T> {
  const place = (label: string): number => (isEffort(label) ? rank(label) : EFFORTS.length);
  return Object.fromEntries(Object.entries(byEffort).sort(([a], [b]) => place(a) - place(b)));
}

/** -1 if `effort` is below `other`, 0 if the same and 1 if above. `null` if either is unknown. */
export function compareEfforts(effort: string | null, other: string | null): number | null {
  return isEffort(effort) && isEffort(other) ? Math.sign(rank(effort) - rank(other)) : null;
}

function usageOf(requests: Entries): UsageTotals {
  const metered = requests.filter((entry) => entry.input_tokens !== null && entry.output_tokens !== null);
  const sides = requests.map((entry) =>
    isStep(entry) ? compareEfforts(entry.effort, entry.own_effort) : null,
  );
  return {
    requests: requests.length,
    withoutUsage: requests.length - metered.length,
    withoutPrice: countOf(metered, (entry) => entry.costUsd === null),
    belowOwn: countOf(sides, (side) => side === -1),
    atOwn: countOf(sides, (side) => side === 0),
    aboveOwn: countOf(sides, (side) => side === 1),
    inputTokens: sumOf(requests, (entry) => entry.input_tokens),
    cachedTokens: sumOf(requests, (entry) => entry.cached_input_tokens),
    cacheWriteTokens: sumOf(requests, (entry) => entry.cache_write_tokens),
    cacheWriteLongTokens: sumOf(requests, (entry) => entry.cache_write_long_tokens),
    outputTokens: sumOf(requests, (entry) => entry.output_tokens),
    reasoningTokens: sumOf(requests, (entry) => entry.reasoning_tokens),
    durationMs: sumOf(requests, (entry) => entry.duration_ms),
    costUsd: sumOf(requests, (entry) => entry.costUsd),
  };
}

/** By UTC date, oldest first. */
function usageByDay(requests: Entries): Record<string, UsageTotals> {
  const days = Map.groupBy(requests, ({ time }) =>
    time === null ? null : Math.floor(time / DAY_MS) * DAY_MS,
  );
  return Object.fromEntries(
    [...days].map(([day, group]) => [isoTime(day)?.replace(/T.*/, "") ?? UNKNOWN, usageOf(group)]),
  );
}

function dearestGroups(groups: readonly Entries[]): Entries[] {
  const priced = groups.map((group) => ({ group, costUsd: sumOf(group, (entry) => entry.costUsd) }));
  return dearestOf(priced).map(({ group }) => group);
}

function spendingOf(group: Entries): Spending {
  const { requests, durationMs, costUsd } = usageOf(group);
  const { rootSession: session = null, time, model } = group[0] ?? {};
  const subagentRequests = countOf(group, isSubagent);
  const command = commandToOpen(session ?? "", model ?? "");
  return { session, from: isoTime(time), requests, subagentRequests, durationMs, costUsd, command };
}

/** The log names no client, but each has its own form of id: Codex a UUID of version 7, Claude Code one of 4. */
function commandToOpen(session: string, model: string): string | null {
  // The command is for pasting into a shell, and clients choose their ids.
  if (!/^\w[\w.:/@+-]*$/.test(session)) return null;
  const uuidVersion = /^\w{8}-\w{4}-(\d)\w{3}-\w{4}-\w{12}$/.exec(session)?.[1];
  if (session.startsWith("ses_")) return `opencode --session ${session}`;
  if (uuidVersion === "7") return `codex resume ${session}`;
  if (uuidVersion === "4" && claudeModel(model)) return `claude --resume ${session}`;
  return `jev-router report --session ${session}`;
}

/** The log names no account. Two subscriptions are told apart by their models, and one account by its session. */
function quotaReadings(requests: Entries): QuotaReading[] {
  const readings = requests.filter(({ quota }) => quota !== null);
  const groups = Map.groupBy(readings, ({ model }) => (model?.includes("claude") ? "Claude" : "ChatGPT"));
  return [...groups].map(([subscription, group]) => {
    const latest = group.at(-1);
    const first = group.find(
      (entry) => entry !== latest && entry.session && entry.session === latest?.session,
    );
    return {
      subscription,
      at: isoTime(latest?.time),
      windows: latest?.quota ?? [],
      earlier: first?.quota ?? null,
    };
  });
}

function classifierFigures(requests: Entries): ReportFigures["classifier"] {
  const latencies = Float64Array.from(
    requests.flatMap((entry) => entry.jev_latency_ms ?? []),
    Math.round,
  ).sort();
  const percentile = (share: number): number | null =>
    latencies[Math.ceil(latencies.length * share) - 1] ?? null;
  return {
    calls: latencies.length,
    medianMs: percentile(0.5),
    p95Ms: percentile(0.95),
    stepsThatWaited: countOf(requests, (entry) => entry.waited_ms),
    waitedMs: sumOf(requests, (entry) => entry.waited_ms),
  };
}

function agreementOf(steps: Entries): Agreement {
  const count = (side: number | null): number =>
    countOf(steps, ({ effort, verdict }) => compareEfforts(effort, verdict) === side);
  return {
    steps: steps.length,
    same: count(0),
    below: count(-1),
    above: count(1),
    withoutVerdict: count(null),
  };
}

function waitAvoided({ jev_latency_ms: latency, waited_ms: waited }: ReportEntry): number | null {
  return latency === null ? null : Math.max(0, latency - (waited ?? 0));
}

export function failureOf({ fallback, jev_error_category: category, reason }: ReportEntry): string | null {
  return fallback && category ? `${fallback} (${category})` : (fallback ?? reason);
}
