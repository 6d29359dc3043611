import { LRUCache } from "lru-cache";
import { fields } from "../values.ts";
import type { Effort } from "./effort.ts";
import type { KeyValueStore } from "./lineage/store.ts";

/** What is known about sending updates to one upstream, model and credential. */
export interface UpdateSupport {
  /** It has accepted a request with an update in it. */
  readonly accepted: boolean;
  /** It seems to refuse all updates, so for now it gets no new ones. */
  readonly refusesAll: boolean;
  /** It answers updates with an error that reaches the client, such as a 500, so it is not safe to try one. */
  readonly failsOnUpdates: boolean;
  /** It accepts updates and then removes them. */
  readonly strips: boolean;
  /** A week has passed since that was last checked. */
  readonly stripCheckDue: boolean;
  /** The efforts to avoid for now. */
  readonly refusedEfforts: readonly Effort[];
}

/** A refused update that a plainer request has proved to be the cause. */
export interface ProvenRefusal {
  /** The conversation that it happened in. */
  readonly owner: string;
  readonly effort: Effort;
  /** The error said that updates are not supported, so the effort was not the cause. */
  readonly ofAllUpdates: boolean;
  /** The client got it, as with a 500, and the plainer request was the client's own retry. */
  readonly reachedClient: boolean;
}

/** Learns what each upstream does with updates. `key` is a digest of the upstream, model and credential. */
export interface UpstreamSupport {
  get(key: string, owner: string): Promise<UpdateSupport>;
  noteAccepted(key: string, efforts: readonly Effort[]): void;
  /** The first reply that seemed to accept an update has ended in an error. */
  forgetAccepted(key: string): void;
  /** Returns whether the upstream now counts as refusing all updates. */
  noteRefused(key: string, refusal: ProvenRefusal): boolean;
  /** Whether the weekly check for stripped updates is due. If so, nobody else is told so for an hour. */
  claimStripCheck(key: string): Promise<boolean>;
  noteStripCheck(key: string, strips: boolean): Promise<void>;
}

interface StripCheck {
  readonly dueAt: number;
  readonly strips: boolean;
}

interface Experience {
  readonly acceptedEfforts: Set<Effort>;
  refusals: readonly (ProvenRefusal & { readonly until: number })[];
  refusesAllUntil: number;
  /** Stored, unlike the rest, so that a restart neither repeats the check nor forgets its result. */
  stripCheck: Promise<StripCheck>;
}

const HOUR_MS = 60 * 60 * 1000;
const WEEK_MS = 7 * 24 * HOUR_MS;
const MAX_UPSTREAMS = 10_000;
const MAX_REFUSALS = 256;

export function createUpstreamSupport(store: KeyValueStore): UpstreamSupport {
  const known = new LRUCache<string, Experience>({ max: MAX_UPSTREAMS });

  async function readStripCheck(key: string): Promise<StripCheck> {
    const { dueAt, strips } = fields(await store.read(`strip check ${key}`));
    return { dueAt: Number(dueAt ?? 0), strips: strips === true };
  }

  async function saveStripCheck(key: string, check: StripCheck): Promise<StripCheck> {
    // Credentials rotate, and each has a key of its own, so the value expires after 30 days.
    await store.write(`strip check ${key}`, check, 30 * 24 * HOUR_MS);
    return check;
  }

  function experienceOf(key: string): Experience {
    const experience = known.get(key) ?? {
      acceptedEfforts: new Set<Effort>(),
      refusals: [],
      refusesAllUntil: 0,
      stripCheck: readStripCheck(key),
    };
    known.set(key, experience);
    return experience;
  }

  const recentRefusals = ({ refusals }: Experience): Experience["refusals"] =>
    refusals.filter(({ until }) => until > Date.now());

  return {
    async get(key, owner) {
      const experience = experienceOf(key);
      const { acceptedEfforts } = experience;
      const { strips, dueAt } = await experience.stripCheck;
      // An effort that works in other conversations was refused for something in that one alone.
      const applies = (refusal: ProvenRefusal): boolean =>
        !refusal.ofAllUpdates && (refusal.owner === owner || !acceptedEfforts.has(refusal.effort));
      const accepted = acceptedEfforts.size > 0;
      const refusals = recentRefusals(experience);
      return {
        accepted,
        // Where updates have worked, such a refusal speaks only for the conversation that it happened in.
        refusesAll: accepted
          ? refusals.some((each) => each.ofAllUpdates && each.owner === owner)
          : experience.refusesAllUntil > Date.now(),
        failsOnUpdates: !accepted && refusals.some(({ reachedClient }) => reachedClient),
        refusedEfforts: refusals.filter(applies).map(({ effort }) => effort),
        strips,
        stripCheckDue: dueAt <= Date.now(),
      };
    },

    noteAccepted(key, efforts) {
      const { acceptedEfforts } = experienceOf(key);
      for (const effort of efforts) acceptedEfforts.add(effort);
    },

    forgetAccepted: (key) => experienceOf(key).acceptedEfforts.clear(),

    noteRefused(key, refusal) {
      const experience = experienceOf(key);
      const until = Date.now() + HOUR_MS;
      const earlier = recentRefusals(experience).slice(-MAX_REFUSALS);
      experience.refusals = [...earlier, { ...refusal, until }];
      // Two refusals of one effort may be an organisation's cap, under which the other efforts work.
      const refusesAll =
        experience.acceptedEfforts.size === 0 &&
        earlier.some((each) => each.effort !== refusal.effort || each.ofAllUpdates || refusal.ofAllUpdates);
      if (refusesAll) experience.refusesAllUntil = until;
      return refusesAll;
    },

    async claimStripCheck(key) {
      const experience = experienceOf(key);
      let claimed = false;
      // Chained, so that of several requests at once only the first finds the check due.
      experience.stripCheck = experience.stripCheck.then(async (remembered) => {
        // Another process may have made the check since this one read its result.
        const check = remembered.dueAt > Date.now() ? remembered : await readStripCheck(key);
        claimed = check.dueAt <= Date.now();
        return claimed ? { ...check, dueAt: Date.now() + HOUR_MS } : check;
      });
      await experience.stripCheck;
      return claimed;
    },

    async noteStripCheck(key, strips) {
      const check = { dueAt: Date.now() + WEEK_MS, strips };
      experienceOf(key).stripCheck = Promise.resolve(check);
      await saveStripCheck(key, check);
    },
  };
}
