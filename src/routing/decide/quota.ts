import { percent } from "../../format.ts";
import { fields } from "../../values.ts";
import type { Call } from "../call.ts";
import { digest } from "../digest.ts";
import type { KeyValueStore } from "../lineage/store.ts";
import type { Notices } from "../notices.ts";

/** How far one of a subscription's limits is used. It covers the whole account. */
export interface QuotaWindow {
  readonly window_minutes: number;
  readonly used_percent: number;
  readonly resets_at: string | null;
}

/** Knows for each credential whether a window has reached `saveQuotaAt`. Stored, for the next process's first step. */
export interface QuotaWatch {
  isSaving(call: Call): Promise<boolean>;
  note(call: Call, windows: readonly QuotaWindow[]): Promise<void>;
}

export function createQuotaWatch(
  store: KeyValueStore,
  notices: Notices,
  limit: number | undefined,
): QuotaWatch {
  const keyOf = ({ upstream, upstreamCredential, credential = "" }: Call): string =>
    `quota ${digest(upstream, "\n", upstreamCredential ?? credential)}`;

  return {
    async isSaving(call) {
      if (limit === undefined) return false;
      const key = keyOf(call);
      const { until, used } = fields(await store.read(key));
      const isSaving = Number(until) > Date.now() && Number(used) >= limit;
      if (!isSaving) notices.clear(key, "Your subscription has room again, so the usual ceiling is back.");
      else
        notices.raise(
          key,
          `A limit of your subscription is at least ${percent(Number(used) / 100)} used. Until it resets, the router's ceiling is one level below your own effort. An effort that you type still holds.`,
        );
      return isSaving;
    },

    async note(call, windows) {
      if (limit === undefined) return;
      const key = keyOf(call);
      const full = windows.filter(({ used_percent }) => used_percent >= limit);
      const until = Math.max(...full.map(endOf));
      const used = Math.max(...full.map(({ used_percent }) => used_percent));
      if (until > Date.now()) await store.write(key, { until, used }, until - Date.now());
      else if (await store.read(key)) await store.write(key, undefined);
    },
  };
}

function endOf({ resets_at, window_minutes }: QuotaWindow): number {
  return resets_at ? Date.parse(resets_at) : Date.now() + Math.ceil(window_minutes * 60_000);
}
