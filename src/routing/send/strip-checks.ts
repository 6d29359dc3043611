import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { fields } from "../../values.ts";
import { DAY_MS, type KeyValueStore } from "../lineage/store.ts";

/** The results of the weekly check for gateways that remove updates. `key` is a digest of upstream and model. */
export interface StripChecks {
  strips(key: string): Promise<boolean>;
  /** Runs `check`, unless some process has begun one within a week. A result of `undefined` changes nothing. */
  runIfDue(key: string, check: () => Promise<boolean | undefined>): Promise<boolean>;
}

interface StripCheck {
  readonly dueAt: number;
  readonly strips: boolean;
  /** Some process is making the check, and will have ended it by then. */
  readonly runningUntil?: number;
}

const WEEK_MS = 7 * DAY_MS;
const ASK_AGAIN_MS = 100;
export const CHECK_TIMEOUT_MS = 15_000;

export function createStripChecks(store: KeyValueStore): StripChecks {
  const known = new LRUCache<string, StripCheck>({ max: 1000 });
  const running = new Map<string, Promise<boolean>>();

  async function read(key: string): Promise<StripCheck> {
    const check = { dueAt: 0, strips: false, ...fields(await store.read(`strip check ${key}`)) };
    known.set(key, check);
    return check;
  }

  async function save(key: string, check: StripCheck): Promise<void> {
    known.set(key, check);
    await store.write(`strip check ${key}`, check, 30 * DAY_MS);
  }

  async function run(key: string, check: () => Promise<boolean | undefined>): Promise<boolean> {
    let last = known.get(key);
    if (!last || last.runningUntil || last.dueAt <= Date.now()) last = await read(key);
    for (; (last.runningUntil ?? 0) > Date.now(); last = await read(key))
      await sleep(ASK_AGAIN_MS, 0, { ref: false });
    if (last.dueAt > Date.now()) return last.strips;

    // Saved first, so that neither another process nor a restart repeats it.
    const dueAt = Date.now() + WEEK_MS;
    await save(key, { dueAt, strips: last.strips, runningUntil: Date.now() + CHECK_TIMEOUT_MS });
    const strips = (await check()) ?? last.strips;
    await save(key, { dueAt, strips });
    return strips;
  }

  return {
    strips: async (key) => (known.get(key) ?? (await read(key))).strips,
    runIfDue(key, check) {
      const result = running.get(key) ?? run(key, check).finally(() => running.delete(key));
      running.set(key, result);
      return result;
    },
  };
}
