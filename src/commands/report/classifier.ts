import type { Entry } from "../../log/reader.ts";
import { isEffort, rank } from "../../routing/effort.ts";
import type { Gatherer } from "./gatherer.ts";
import { type Counts, count, lowestFirst, mostFirst } from "./labels.ts";
import { plus } from "./usage.ts";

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
  readonly shadow: Agreement & { readonly verdicts: Counts };
  readonly fallbacks: Counts;
  /** Calls that failed without holding up or changing a request. */
  readonly backgroundFailures: Counts;
}

function agreement(): Agreement {
  return { steps: 0, same: 0, below: 0, above: 0, withoutVerdict: 0 };
}

function compare(status: Agreement, { effort, verdict }: Entry): void {
  status.steps++;
  if (!isEffort(effort) || !isEffort(verdict)) status.withoutVerdict++;
  else if (effort === verdict) status.same++;
  else if (rank(effort) < rank(verdict)) status.below++;
  else status.above++;
}

function cause({ fallback, jev_error_category: category, reason }: Entry): string | null {
  return fallback && category ? `${fallback} (${category})` : (fallback ?? reason);
}

/** Three significant digits, so that the histogram stays small however many calls there are. */
function bucket(ms: number): number {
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

export function gatherClassifier(): Gatherer<ClassifierFigures> {
  const latencies = new Map<number, number>();
  const verdicts = new Map<string, number>();
  const fallbacks = new Map<string, number>();
  const backgroundFailures = new Map<string, number>();
  const [prediction, shadow] = [agreement(), agreement()];
  let [calls, stepsThatWaited] = [0, 0];
  let waitedMs: number | null = null;
  let avoidedMs: number | null = null;

  function add(entry: Entry): void {
    const { source, jev_latency_ms: latency, waited_ms: waited } = entry;
    if (latency !== null) {
      calls++;
      const ms = bucket(latency);
      latencies.set(ms, (latencies.get(ms) ?? 0) + 1);
    }
    if (waited) stepsThatWaited++;
    waitedMs = plus(waitedMs, waited);

    if (source === "predicted") {
      compare(prediction, entry);
      if (latency !== null) avoidedMs = plus(avoidedMs, Math.max(0, latency - (waited ?? 0)));
    } else if (source === "shadow") {
      compare(shadow, entry);
      if (entry.verdict !== null) count(verdicts, entry.verdict);
    }
    if (source === "fallback" || entry.fallback !== null)
      count(source === "predicted" || source === "shadow" ? backgroundFailures : fallbacks, cause(entry));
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
      shadow: { ...shadow, verdicts: lowestFirst(verdicts) },
      fallbacks: mostFirst(fallbacks),
      backgroundFailures: mostFirst(backgroundFailures),
    }),
  };
}
