import type { Line } from "../../log/reader.ts";
import { type AutoFigures, gatherAuto } from "./auto.ts";
import { type CacheFigures, gatherCache } from "./cache.ts";
import { type ClassifierFigures, gatherClassifier } from "./classifier.ts";
import type { Gatherer } from "./gatherer.ts";
import { gatherRequests, type RequestFigures } from "./requests.ts";

export interface Filter {
  readonly since?: number | undefined;
  readonly session?: string | undefined;
}

/** What `--json` prints. */
export interface Summary extends RequestFigures, ClassifierFigures {
  readonly from: string | null;
  readonly to: string | null;
  readonly filter: { readonly since: string | null; readonly session: string | null };
  readonly cache: CacheFigures;
  readonly auto: AutoFigures;
  /** Blank lines are not counted. `undated` are those that `--since` left out for want of a time. */
  readonly lines: Record<"read" | "damaged" | "other" | "filtered" | "undated", number>;
}

export interface Summariser {
  add(line: Line): void;
  summary(): Summary;
}

function iso(time: number | undefined): string | null {
  return time !== undefined && Number.isFinite(time) ? new Date(time).toISOString() : null;
}

/** `also` is given each request that passes the filter. */
export function createSummariser({ since, session }: Filter, also?: Gatherer<unknown>): Summariser {
  const [requests, cache, classifier, auto] = [
    gatherRequests(),
    gatherCache(),
    gatherClassifier(),
    gatherAuto(),
  ];
  const lines = { read: 0, damaged: 0, other: 0, filtered: 0, undated: 0 };
  let [from, to] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY];

  function add(line: Line): void {
    lines.read++;
    if (typeof line === "string") lines[line]++;
    else if (session !== undefined && line.session !== session) lines.filtered++;
    else if (since !== undefined && (line.time === null || line.time < since))
      lines[line.time === null ? "undated" : "filtered"]++;
    else {
      from = Math.min(from, line.time ?? from);
      to = Math.max(to, line.time ?? to);
      if (line.event === "JevModelDecision") auto.add(line);
      else for (const gatherer of [requests, cache, classifier, also]) gatherer?.add(line);
    }
  }

  return {
    add,
    summary: () => ({
      ...requests.figures(),
      cache: cache.figures(),
      ...classifier.figures(),
      auto: auto.figures(),
      from: iso(from),
      to: iso(to),
      filter: { since: iso(since), session: session ?? null },
      lines,
    }),
  };
}
