import { expect, onTestFinished, vi } from "vitest";
import { DAY_MS, LINEAGE_LIFE_DAYS } from "../../src/routing/lineage/store.ts";

const entry = (hash) => ({ hash, policy: "p", lineage: { base: "", updates: [] } });

/**
 * Leaves a rig's store with its permanent records alone. A jump of the clock would expire nothing, since SQLite
 * counts only the days on which it is written.
 */
export async function yearsLater({ engine, restart }) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() });
  onTestFinished(() => vi.useRealTimers());
  await engine().store.replace([entry("idle")]);
  for (let day = 0; day <= LINEAGE_LIFE_DAYS; day++) {
    vi.setSystemTime(Date.now() + 5 * DAY_MS);
    await engine().store.replace([entry("daily")]);
  }
  await restart();
  expect((await engine().store.find(["idle"])).entries).toEqual([]);
}
