import { request as httpRequest } from "node:http";
import { join } from "node:path";
import { onTestFinished } from "vitest";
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

/** A running proxy between a fake Jev and a fake upstream. */
export async function served(variables = {}, upstream = undefined) {
  const jev = closing(await fakeJev());
  upstream ??= closing(await fakeOpenAI());
  const home = scratch();
  const proxy = { jev, upstream, home, restart, open, post };

  async function restart({ env, nodeArgs, command } = {}) {
    await proxy.process?.stop();
    const base = {
      JEV_PORT: "0",
      JEV_MAX_EFFORT: "max",
      JEV_API_KEY: jev.key,
      JEV_BASE_URL: jev.url,
      UPSTREAM_BASE_URL: upstream.baseUrl,
    };
    const started = cli([], {
      cwd: home,
      nodeArgs,
      command,
      env: { ...base, JEV_STATE_DIR: home, ...variables, ...env },
    });
    const [, port] = await started.printed(/"url":"http:\/\/[^"]+:(\d+)"/);
    proxy.url = `http://127.0.0.1:${port}`;
    proxy.process = started;
    proxy.decisions = () => jsonLines(started.stdout);
    proxy.events = () => jsonLines(started.stderr).map(({ event }) => event);
  }

  /** Unlike `fetch`, sends any header as given. Resolves when the reply begins. */
  function open(body, { path = "/v1/responses", method = "POST", headers, signal } = {}) {
    return new Promise((resolve, reject) => {
      const { hostname, port } = new URL(proxy.url);
      const sent = httpRequest({ hostname, port, path, method, headers, signal, agent: false }, resolve).on(
        "error",
        reject,
      );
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

  await restart();
  return proxy;
}
