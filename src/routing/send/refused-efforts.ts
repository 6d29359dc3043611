import { LRUCache } from "lru-cache";
import type { Refused } from "../decide/situation.ts";
import type { Effort } from "../effort.ts";
import type { Notices } from "../notices.ts";

/** One upstream, model and credential. */
export interface Account {
  readonly key: string;
  readonly model: string;
}

export interface SentRequest {
  /** The same for a client's retry. */
  readonly id: string;
  /** By `performance.now()`. */
  readonly startedAt: number;
}

/** The updates that are no longer offered, because two requests in a row worked only without them. */
export interface RefusedEfforts {
  of(accountKey: string): Refused;
  /** A request with updates was answered. `added` is the one that it added, if any. */
  accepted(account: Account, added: Effort | undefined): void;
  /** A request failed with an update to `effort`, and worked without it. */
  workedWithout(account: Account, effort: Effort, request: SentRequest): void;
}

/** Until an update has been accepted, all efforts count as one. */
type Offer = Effort | "any";

interface Experience {
  hasAccepted: boolean;
  /** For each offer that last failed: in which request, when that ended, and when its ban ends (0 for none yet). */
  readonly failed: Map<Offer, { readonly id: string; readonly endedAt: number; readonly until: number }>;
}

const HOUR_MS = 60 * 60 * 1000;

export function createRefusedEfforts(notices: Notices): RefusedEfforts {
  const known = new LRUCache<string, Experience>({ max: 10_000 });

  function experienceOf(key: string): Experience {
    const experience = known.get(key) ?? { hasAccepted: false, failed: new Map() };
    known.set(key, experience);
    return experience;
  }

  return {
    of(key) {
      const failed = [...(known.get(key)?.failed ?? [])];
      const offers = failed.flatMap(([offer, { until }]) => (until > Date.now() ? offer : []));
      return { all: offers.includes("any"), efforts: offers.filter((offer) => offer !== "any") };
    },

    accepted({ key, model }, added) {
      const experience = experienceOf(key);
      experience.hasAccepted = true;
      if (experience.failed.delete("any"))
        notices.clear(`refused ${key} any`, `Effort updates reach ${model} again, so its steps are routed.`);
      if (added && experience.failed.delete(added))
        notices.clear(`refused ${key} ${added}`, `The upstream accepts ${added} effort for ${model} again.`);
    },

    workedWithout({ key, model }, effort, { id, startedAt }) {
      const { hasAccepted, failed } = experienceOf(key);
      const offer = hasAccepted ? effort : "any";
      const earlier = failed.get(offer);
      // Requests that were under way together may have met one and the same fault.
      if (earlier && (earlier.id === id || startedAt < earlier.endedAt)) return;
      failed.set(offer, { id, endedAt: performance.now(), until: earlier ? Date.now() + HOUR_MS : 0 });
      if (!earlier) return;
      notices.raise(
        `refused ${key} ${offer}`,
        hasAccepted
          ? `The upstream refused ${effort} effort for ${model} twice in a row. For the next hour the router chooses the nearest other effort, unless ${effort} is your own or you type it.`
          : `The upstream refused effort updates for ${model} twice in a row. For the next hour it runs at your own effort, or at one that you type.`,
      );
    },
  };
}
