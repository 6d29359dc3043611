import { once } from "node:events";
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { Redis, type RedisOptions } from "ioredis";
import { storeError } from "./failure.ts";

const DEADLINE_MS = 500;
const CONNECT_MS = 2000;
const LONGEST_PAUSE_MS = 1000;

/** What a primary answers once a failover has made it a replica. Redis 6 wraps it in a script's error. */
const DEMOTED = /\b(?:READONLY|MASTERDOWN)\b/;

export interface RedisConnection {
  /** Resolves when the first attempt to connect has ended, either way. */
  readonly attempted: Promise<void>;
  /** One round trip, which fails within a short deadline. */
  ask<T>(command: (redis: Redis) => Promise<T>): Promise<T>;
  close(): void;
}

export function connectRedis(address: string, scripts: RedisOptions["scripts"]): RedisConnection {
  const url = new URL(address);
  const redis = new Redis(url.href.replace(/^valkey/, "redis"), {
    tls: tlsFor(url),
    connectTimeout: CONNECT_MS,
    // A peer that vanished without a word is given up on, and connected to anew.
    socketTimeout: 10 * DEADLINE_MS,
    retryStrategy: (attempt) => Math.min(100 * attempt, LONGEST_PAUSE_MS),
    // A restarted server can overstate its loading time by seconds, which the client would wait out.
    maxLoadingRetryTime: 100,
    // A write that arrived after its request had gone without it would record what was never sent.
    enableOfflineQueue: false,
    autoResendUnfulfilledCommands: false,
    maxRetriesPerRequest: 0,
    scripts,
  });
  let trouble = "not connected";
  redis.on("error", (error: NodeJS.ErrnoException) => {
    trouble = error.code ?? /^[A-Z]{4,}\b/.exec(error.message)?.[0] ?? trouble;
  });

  async function attemptEnded(withinMs: number): Promise<void> {
    await once(redis, "ready", { signal: AbortSignal.timeout(withinMs) }).catch(() => {});
  }
  const attempted = attemptEnded(CONNECT_MS);
  let connecting = attempted;
  let mayReconnectAt = 0;

  /** After a failover the address leads to the new primary, but an open connection stays with the old one. */
  function reconnect(): void {
    if (redis.status !== "ready" || performance.now() < mayReconnectAt) return;
    mayReconnectAt = performance.now() + LONGEST_PAUSE_MS;
    connecting = attemptEnded(DEADLINE_MS);
    redis.disconnect(true);
  }

  async function ask<T>(command: (redis: Redis) => Promise<T>, mayResend = true): Promise<T> {
    await connecting;
    return withinDeadline(command(redis)).catch(({ message }: Error) => {
      if (mayResend && DEMOTED.test(message)) {
        reconnect();
        return ask(command, false);
      }
      // The client's own errors quote the command's arguments, and hide why it is not connected.
      const refusal = /^[A-Z]{3,}\b/.exec(message)?.[0];
      throw storeError(redis.status === "ready" ? (refusal ?? "no answer in time") : trouble);
    });
  }

  return { attempted, ask, close: () => redis.disconnect() };
}

/** Hosted services choose the certificate and the server by name, which Node sends only if it is told to. */
function tlsFor({ protocol, hostname }: URL): ConnectionOptions | undefined {
  if (protocol !== "rediss:" && protocol !== "valkeys:") return undefined;
  return isIP(hostname.replace(/^\[|\]$/g, "")) ? {} : { servername: hostname };
}

/**
 * Timers run before input is read, so after a busy spell of our own a plain timeout would fire with the answer
 * waiting in the socket. This one reads first.
 */
function withinDeadline<T>(answer: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => setImmediate(reject, new Error("timed out")), DEADLINE_MS);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
