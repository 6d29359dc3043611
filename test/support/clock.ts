import { onTestFinished, vi } from "vitest";

/** Puts `performance.now()` ahead until the test ends. Timers are left alone. */
export function moveClock(ms) {
  const now = performance.now.bind(performance);
  const spy = vi.spyOn(performance, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}
