import { LRUCache } from "lru-cache";
import { fields } from "../values.ts";
import { DAY_MS, type KeyValueStore } from "./lineage/store.ts";

/** The results of the weekly check for gateways that remove updates. `key` is a digest of upstream and model. */
export interface StripChecks {
  strips(key: string): Promise<boolean>;
  /** Runs `check`, unless some process has begun one within a week. A result of `undefined` changes nothing. */
  runIfDue(key: string, check: () => Promise<boolean | undefined>): Promise<boolean>;
}

interface StripCheck {
  readonly dueAt: number;
  readonly strips: boolean;
}

const WEEK_MS = 7 * DAY_MS;
/** How soon this process hears of another's result. */
const REMEMBERED_MS = 10_000;

export function createStripChecks(store: KeyValueStore): StripChecks {
  const known = new LRUCache<string, Promise<StripCheck>>({ max: 1000, ttl: REMEMBERED_MS });
  const running = new Map<string, Promise<boolean>>();

  async function read(key: string): Promise<StripCheck> {
    const { dueAt, strips } = fields(await store.read(`strip check ${key}`));
    return { dueAt: Number(dueAt ?? 0), strips: strips === true };
  }

  function recall(key: string): Promise<StripCheck> {
    if (!known.has(key)) known.set(key, read(key));
    return known.get(key) ?? read(key);
  }

  async function save(key: string, strips: boolean): Promise<void> {
    const check = { dueAt: Date.now() + WEEK_MS, strips };
    known.set(key, Promise.resolve(check));
    await store.write(`strip check ${key}`, check, 30 * DAY_MS);
  }

  async function run(key: string, check: () => Promise<boolean | undefined>): Promise<boolean> {
    const remembered = await recall(key);
    const last = remembered.dueAt > Date.now() ? remembered : await read(key);
    if (last.dueAt > Date.now()) return last.strips;
    // Saved first, so that neither another process nor a restart repeats it.
    await save(key, last.strips);
    const strips = (await check()) ?? last.strips;
    await save(key, strips);
    return strips;
  }

  return {
    strips: async (key) => (await recall(key)).strips,
    runIfDue(key, check) {
      const result = running.get(key) ?? run(key, check).finally(() => running.delete(key));
      running.set(key, result);
      return result;
    },
  };
}
