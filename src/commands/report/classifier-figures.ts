import type { LogEntry } from "../../log/reader.ts";
import { isEffort, rank } from "../../routing/effort.ts";
import { addKnown } from "../shared/add-known.ts";
import type { Aggregator } from "./aggregator.ts";
import { incrementCount, type LabelCounts, sortByCount, sortByEffort } from "./label-counts.ts";

/** The effort that was sent, against the classifier's verdict on the same step. */
export interface Agreement {
  steps: number;
  same: number;
  below: number;
  above: number;
  withoutVerdict: number;
}

export interface ClassifierFigures {
  readonly classifier: {
    readonly calls: number;
    readonly medianMs: number | null;
    readonly p95Ms: number | null;
    readonly stepsThatWaited: number;
    readonly waitedMs: number | null;
  };
  readonly prediction: Agreement & { readonly avoidedMs: number | null };
  readonly shadow: Agreement & { readonly verdicts: LabelCounts };
  readonly fallbacks: LabelCounts;
  /** Calls that failed without holding up or changing a request. */
  readonly backgroundFailures: LabelCounts;
}

function emptyAgreement(): Agreement {
  return { steps: 0, same: 0, below: 0, above: 0, withoutVerdict: 0 };
}

function compareWithVerdict(counts: Agreement, { effort, verdict }: LogEntry): void {
  counts.steps++;
  if (!isEffort(effort) || !isEffort(verdict)) counts.withoutVerdict++;
  else if (effort === verdict) counts.same++;
  else if (rank(effort) < rank(verdict)) counts.below++;
  else counts.above++;
}

function fallbackCause({ fallback, jev_error_category: category, reason }: LogEntry): string | null {
  return fallback && category ? `${fallback} (${category})` : (fallback ?? reason);
}

/** Three significant digits, so that the histogram stays small however many calls there are. */
function latencyBucket(ms: number): number {
  return ms < 1000 ? Math.round(ms) : Number(ms.toPrecision(3));
}

function percentile(histogram: ReadonlyMap<number, number>, calls: number, share: number): number | null {
  let seen = 0;
  for (const [ms, times] of [...histogram].sort(([a], [b]) => a - b)) {
    seen += times;
    if (seen >= calls * share) return ms;
  }
  return null;
}

export function createClassifierAggregator(): Aggregator<ClassifierFigures> {
  const latencies = new Map<number, number>();
  const verdicts = new Map<string, number>();
  const fallbacks = new Map<string, number>();
  const backgroundFailures = new Map<string, number>();
  const [prediction, shadow] = [emptyAgreement(), emptyAgreement()];
  let [calls, stepsThatWaited] = [0, 0];
  let waitedMs: number | null = null;
  let avoidedMs: number | null = null;

  function add(entry: LogEntry): void {
    const { source, jev_latency_ms: latency, waited_ms: waited } = entry;
    if (latency !== null) {
      calls++;
      const ms = latencyBucket(latency);
      latencies.set(ms, (latencies.get(ms) ?? 0) + 1);
    }
    if (waited) stepsThatWaited++;
    waitedMs = addKnown(waitedMs, waited);

    if (source === "predicted") {
      compareWithVerdict(prediction, entry);
      if (latency !== null) avoidedMs = addKnown(avoidedMs, Math.max(0, latency - (waited ?? 0)));
    } else if (source === "shadow") {
      compareWithVerdict(shadow, entry);
      if (entry.verdict !== null) incrementCount(verdicts, entry.verdict);
    }
    if (source === "fallback" || entry.fallback !== null)
      incrementCount(
        source === "predicted" || source === "shadow" ? backgroundFailures : fallbacks,
        fallbackCause(entry),
      );
  }

  return {
    add,
    figures: () => ({
      classifier: {
        calls,
        medianMs: percentile(latencies, calls, 0.5),
        p95Ms: percentile(latencies, calls, 0.95),
        stepsThatWaited,
        waitedMs,
      },
      prediction: { ...prediction, avoidedMs },
      shadow: { ...shadow, verdicts: sortByEffort(verdicts) },
      fallbacks: sortByCount(fallbacks),
      backgroundFailures: sortByCount(backgroundFailures),
    }),
  };
}
