import { DAY_MS } from "../routing/lineage/store.ts";
import { isLoopback } from "./address.ts";
import { integer, key, oneOf, storeUrl, word } from "./kinds.ts";
import type { Variables } from "./paths.ts";
import { readSettings, type Settings } from "./settings.ts";
import { readTable, SettingsError, type Table, type Values } from "./table.ts";

const CLIPROXYAPI_URL = "http://127.0.0.1:8317/v1";

export const PROXY_SETTINGS = {
  host: { kind: word, variable: "JEV_HOST", default: "127.0.0.1", about: "The address to listen on." },
  port: { kind: integer(0, 65_535), variable: "JEV_PORT", default: 4320, about: "0 takes any free port." },
  token: {
    kind: key,
    variable: "JEV_PROXY_TOKEN",
    about: "What clients must present. Required beyond loopback.",
  },
  upstreamAuth: {
    kind: oneOf(["forward", "bearer"]),
    variable: "UPSTREAM_AUTH",
    about:
      "Pass on the client's credential (the default, for a loopback upstream), or send UPSTREAM_API_KEY.",
  },
  storeUrl: {
    kind: storeUrl,
    variable: "JEV_STORE_URL",
    about: "Keeps the lineage in Redis or Valkey, for replicas.",
  },
  maxRequestBytes: {
    kind: integer(1, 500 << 20),
    variable: "MAX_REQUEST_BYTES",
    default: 64 << 20,
    about: "The largest request, counted after decompression.",
  },
  maxInFlight: {
    kind: integer(1, 100_000),
    variable: "MAX_IN_FLIGHT",
    default: 256,
    about: "The most requests at one time.",
  },
  headerTimeoutMs: {
    kind: integer(1, DAY_MS),
    variable: "UPSTREAM_HEADER_TIMEOUT_MS",
    default: 600_000,
    about: "How long the upstream may take to begin its reply.",
  },
  idleTimeoutMs: {
    kind: integer(1, DAY_MS),
    variable: "UPSTREAM_IDLE_TIMEOUT_MS",
    default: 600_000,
    about: "How long the upstream may fall silent within a reply.",
  },
  shutdownGraceMs: {
    kind: integer(0, DAY_MS),
    variable: "SHUTDOWN_GRACE_MS",
    default: 30_000,
    about: "How long open requests may go on after SIGINT or SIGTERM.",
  },
} as const satisfies Table;

/** A header that carries the token for a client that can send it nowhere else. The upstream gets `ownValue`. */
export interface BorrowedHeader {
  readonly name: string;
  readonly ownValue: string | undefined;
}

export interface ProxySettings extends Settings, Values<typeof PROXY_SETTINGS> {
  readonly upstreamBaseURL: string;
  readonly borrowedHeader?: BorrowedHeader | undefined;
  /** Headers that the client sends only because we asked for them, and that the upstream does not get. */
  readonly withheldHeaders?: readonly string[] | undefined;
  /** Where the WebSocket for voice goes, if not to the upstream. */
  readonly voiceBaseURL?: string | undefined;
  /** Present if the proxy serves only the user who started it, who may then steer with a tag in the prompt. */
  readonly soleUser?: { readonly effortIsTyped: boolean } | undefined;
}

export function readProxySettings(variables: Variables): ProxySettings {
  const shared = readSettings({}, variables);
  const own = readTable(PROXY_SETTINGS, {}, variables);
  const settings = { ...shared, ...own, upstreamBaseURL: shared.upstreamBaseURL ?? CLIPROXYAPI_URL };
  const problem = unsafe(settings);
  if (problem) throw new SettingsError(problem);
  return settings;
}

function unsafe({
  host,
  token,
  upstreamAuth,
  upstreamApiKey,
  upstreamBaseURL,
}: ProxySettings): string | undefined {
  if (upstreamAuth === "bearer" && !upstreamApiKey) return "UPSTREAM_AUTH=bearer needs UPSTREAM_API_KEY.";
  if (upstreamAuth !== "bearer" && upstreamApiKey) {
    return "UPSTREAM_API_KEY is set, but only UPSTREAM_AUTH=bearer sends it. Set that too, or remove the key.";
  }
  if (!upstreamAuth && !isLoopback(new URL(upstreamBaseURL).hostname)) {
    return "UPSTREAM_BASE_URL is remote. Set UPSTREAM_AUTH=forward to send it each client's credential, or UPSTREAM_AUTH=bearer with UPSTREAM_API_KEY.";
  }
  if (!token && !isLoopback(host)) return "JEV_HOST is beyond loopback, so JEV_PROXY_TOKEN is required.";
  return undefined;
}
