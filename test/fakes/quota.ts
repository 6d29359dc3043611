const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;

/** ChatGPT's windows, with the weekly one as `primary`, as some plans have it. */
export const codexWindows = (used) => ({
  primary: { used_percent: 7, window_minutes: 10_080, reset_at: inSeconds(86_400) },
  secondary: { used_percent: used, window_minutes: 300, reset_at: inSeconds(3600) },
});

/** A subscription's headers, with its 5-hour window `used` so many percent. */
export function quotaHeaders(path, used) {
  if (path.includes("/messages"))
    return {
      "anthropic-ratelimit-unified-5h-utilization": used / 100,
      "anthropic-ratelimit-unified-5h-reset": inSeconds(3600),
      "anthropic-ratelimit-unified-7d-utilization": 0.07,
      "anthropic-ratelimit-unified-7d-reset": inSeconds(86_400),
    };
  return Object.fromEntries(
    Object.entries(codexWindows(used)).flatMap(([name, window]) =>
      Object.entries(window).map(([part, value]) => [`x-codex-${name}-${part.replace("_", "-")}`, value]),
    ),
  );
}

/** A `gateway` that adds them to each reply for which `usedBy` gives a figure. */
export const sendingQuota = (usedBy) => (request, response) => {
  const used = usedBy(request);
  if (used !== undefined) response.setHeaders(new Headers(quotaHeaders(request.path, used)));
  return false;
};

/** The same as `openingFrames`, for ChatGPT's WebSocket. */
export const quotaFrames = (usedBy) => (request) => [
  { type: "codex.rate_limits", rate_limits: codexWindows(usedBy(request)) },
];
