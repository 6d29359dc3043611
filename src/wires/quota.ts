import type { QuotaWindow } from "../routing/decide/quota.ts";
import { fields, parseFields } from "../values.ts";

// Neither vendor documents these names. They are the ones that Codex and Claude Code read.

const CODEX_WINDOWS = ["primary", "secondary"];
const CLAUDE_WINDOWS = { "5h": 300, "7d": 10_080 };

/** What a reply's headers say of a subscription's limits, the shortest window first. */
export function quotaInHeaders(headers: Pick<Headers, "get">): QuotaWindow[] {
  const codex = CODEX_WINDOWS.map((name) => {
    const read = (part: string): string | null => headers.get(`x-codex-${name}-${part}`);
    return windowOf(read("window-minutes"), numberIn(read("used-percent")), read("reset-at"));
  });
  const claude = Object.entries(CLAUDE_WINDOWS).map(([name, minutes]) => {
    const read = (part: string): string | null => headers.get(`anthropic-ratelimit-unified-${name}-${part}`);
    return windowOf(minutes, 100 * numberIn(read("utilization")), read("reset"));
  });
  return shortestFirst([...codex, ...claude]);
}

/** The same for a frame of ChatGPT's WebSocket. */
export function quotaInFrame(frame: string): QuotaWindow[] {
  const event = frame.includes('"codex.rate_limits"') ? parseFields(frame) : undefined;
  if (event?.type !== "codex.rate_limits") return [];
  const windows = CODEX_WINDOWS.map((name) => fields(fields(event.rate_limits)[name]));
  return shortestFirst(
    windows.map((each) => windowOf(each.window_minutes, numberIn(each.used_percent), each.reset_at)),
  );
}

/** `Number` alone would read a missing value as 0. */
function numberIn(value: unknown): number {
  return Number.parseFloat(String(value));
}

function windowOf(minutes: unknown, used: number, resetSeconds: unknown): QuotaWindow | undefined {
  const length = numberIn(minutes);
  const percent = Math.round(10 * used) / 10;
  if (!(length > 0 && length < 1e6 && percent >= 0 && Number.isFinite(percent))) return undefined;
  const reset = numberIn(resetSeconds);
  const resets_at = reset > 0 && reset < 1e11 ? new Date(1000 * reset).toISOString() : null;
  return { window_minutes: length, used_percent: percent, resets_at };
}

/** `primary` can be the weekly window. */
function shortestFirst(windows: readonly (QuotaWindow | undefined)[]): QuotaWindow[] {
  return windows.filter((each) => each !== undefined).sort((a, b) => a.window_minutes - b.window_minutes);
}
