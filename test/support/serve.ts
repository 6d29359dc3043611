import { readFileSync } from "node:fs";
import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { onTestFinished, vi } from "vitest";
import { startProxy } from "../../src/hosts/proxy/server.ts";
import { readProxySettings } from "../../src/settings/proxy.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { ROOT } from "../hosts/programs.ts";
import { layout } from "./items.ts";
import { start } from "./process.ts";
import { closing, scratch } from "./scratch.ts";

export const CLI = join(ROOT, "bin", "cli.js");

/** Starts the real command with only the given variables. It is killed when the test ends. */
export function cli(args, { env, cwd = scratch(), nodeArgs = [], input, command = CLI } = {}) {
  const started = start(process.execPath, [...nodeArgs, command, ...args], {
    cwd,
    input,
    env: { HOME: cwd, ...env },
  });
  onTestFinished(() => started.stop());
  return started;
}

const jsonLines = (text) =>
  text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

async function inOwnProcess(env, options) {
  const started = cli([], { ...options, env });
  const [, port] = await started.printed(/"url":"http:\/\/[^"]+:(\d+)"/);
  return {
    url: `http://127.0.0.1:${port}`,
    process: started,
    stop: () => started.stop(),
    decisions: () => jsonLines(started.stdout),
    events: () => jsonLines(started.stderr).map(({ event }) => event),
    told: () =>
      jsonLines(started.stderr)
        .flatMap(({ event, message }) => (event === "notice" ? message : []))
        .join("\n"),
  };
}

async function inThisProcess(env) {
  if (env.NODE_EXTRA_CA_CERTS) {
    setDefaultCACertificates([readFileSync(env.NODE_EXTRA_CA_CERTS, "utf8")]);
    onTestFinished(() => setDefaultCACertificates(getCACertificates("bundled")));
  }
  const settings = readProxySettings(env);
  const [records, notices] = [[], []];
  // The outbound proxy is chosen at the start, from the process's own variables.
  for (const name of Object.keys({ ...process.env, ...env }))
    if (/_proxy$/i.test(name)) vi.stubEnv(name, env[name]);
  const running = await startProxy(settings, {
    show: ({ message }) => notices.push(message),
    ended: (record) => records.push(record),
  }).finally(vi.unstubAllEnvs);

  let closed;
  const close = () => (closed ??= running.close());
  function stop() {
    running.cut();
    return close();
  }
  onTestFinished(stop);
  const url = `http://127.0.0.1:${new URL(running.url).port}`;
  return { url, stop, close, decisions: () => records, told: () => notices.join("\n") };
}

/**
 * A running proxy between a fake Jev and a fake upstream. It runs in this process, unless `spawn` gives the
 * options for one of its own, which a restart then kills.
 */
export async function served(variables = {}, upstream = undefined, spawn = undefined) {
  const jev = closing(await fakeJev());
  upstream ??= closing(await fakeOpenAI());
  const home = scratch();
  const proxy = { jev, upstream, home, restart, open, post };

  async function restart({ env, spawn } = {}) {
    await proxy.stop?.();
    const all = {
      JEV_PORT: "0",
      JEV_MAX_EFFORT: "max",
      JEV_API_KEY: jev.key,
      JEV_BASE_URL: jev.url,
      UPSTREAM_BASE_URL: upstream.baseUrl,
      JEV_STATE_DIR: home,
      ...variables,
      ...env,
    };
    Object.assign(proxy, await (spawn ? inOwnProcess(all, { cwd: home, ...spawn }) : inThisProcess(all)));
  }

  /** Unlike `fetch`, sends any header as given. Resolves when the reply begins. */
  function open(body, { path = "/v1/responses", method = "POST", headers, signal } = {}) {
    return new Promise((resolve, reject) => {
      const { hostname, port } = new URL(proxy.url);
      const sent = httpRequest({ hostname, port, path, method, headers, signal, agent: false }, resolve).on(
        "error",
        reject,
      );
      // An upload that was refused early may be cut after its reply, when Node no longer listens for errors.
      sent.on("socket", (socket) => socket.on("error", () => {}));
      if (body?.pipe) body.pipe(sent);
      else
        sent.end(
          body === undefined || typeof body === "string" || Buffer.isBuffer(body)
            ? body
            : JSON.stringify(body),
        );
    });
  }

  async function post(body, options) {
    const reply = await open(body, options);
    const text = Buffer.concat(await reply.toArray()).toString();
    const sent = upstream.requests.at(-1);
    const code = /^\{"type":"error"/.test(text) ? JSON.parse(text).error.code : undefined;
    return {
      status: reply.statusCode,
      headers: reply.headers,
      text,
      code,
      sent,
      layout: sent?.body?.input && sent.items && layout(sent.items),
    };
  }

  await restart({ spawn });
  return proxy;
}

/** For what only a process shows: signals, exit codes, being killed, its memory and its output. */
export const spawned = (variables, { upstream, ...options } = {}) => served(variables, upstream, options);
