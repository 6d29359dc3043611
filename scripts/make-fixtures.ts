// Writes test/fixtures/<version>: what this code stores in SQLite, in Redis and in the log.
// Usage: node scripts/make-fixtures.ts <version>
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FAMILIES } from "../src/catalogue/families.ts";
import { createEngine } from "../src/hosts/engine.ts";
import { createSessionStates } from "../src/hosts/opencode/session/state.ts";
import { readSettings } from "../src/settings/settings.ts";
import { openRedisStore } from "../src/stores/redis.ts";
import { createOpenCode2Wire } from "../src/wires/opencode-2/index.ts";
import { HTTP_WIRES } from "../src/wires/registry.ts";
import { fakeJev } from "../test/fakes/jev.ts";
import { routeOnce } from "../test/support/bare-router.ts";
import { dumpRedis, redisServer } from "../test/support/redis.ts";

const FIXTURES = join(import.meta.dirname, "../test/fixtures");
const FIRST_RELEASE = "0.1.0";
const AUTO_MODEL = "jev-router/gpt-6-astra";
/** Enough for a record to depend on a chunk. */
const LONG_STEPS = 70;

const [version = ""] = process.argv.slice(2);
if (!/^\d+\.\d+\.\d+$/.test(version) || version === FIRST_RELEASE) {
  console.error("Usage: node scripts/make-fixtures.ts <the version that is about to be released>");
  process.exit(2);
}

const conversations = JSON.parse(readFileSync(join(FIXTURES, FIRST_RELEASE, "conversations.json"), "utf8"));
const chat = Array.from({ length: 2 * LONG_STEPS - 1 }, (_, n) => ({
  role: n % 2 ? "assistant" : "user",
  content: `${n}`,
}));
const longConversations = {
  responses: { model: "gpt-6-astra", input: chat },
  messages: { model: "claude-opus-5-6", messages: chat },
};

function read(name, body) {
  if (HTTP_WIRES[name]) return HTTP_WIRES[name].create().read(Buffer.from(JSON.stringify(body)));
  return createOpenCode2Wire().read({
    ...body,
    family: FAMILIES[body.provider === "anthropic" ? "claude" : "gpt"],
  });
}

/** Routes each step of a conversation, at xhigh and low by turns. Every step adds two items. */
async function play({ router, bounds, tracer }, name, body, { logged }) {
  const list = body.input ? "input" : "messages";
  for (let length = 1; length <= body[list].length; length += 2) {
    jev.choose = () => (length % 4 === 1 ? "xhigh" : "low");
    const call = { signal: new AbortController().signal, intent: { kind: "route" }, bounds, upstream: "" };
    const step = await routeOnce(router, read(name, { ...body, [list]: body[list].slice(0, length) }), call);
    if (!logged) continue;
    const trace = tracer.start({ session: `ses_${name}`, turn: `msg_${length}` }, "step");
    trace.sending(step.facts);
    trace.end({ outcome: "completed", usage: { input_tokens: 2000, output_tokens: 50 } });
  }
}

async function fill(stateDir, store) {
  const settings = readSettings({ stateDir, jevApiKey: jev.key, jevBaseUrl: jev.url, maxEffort: "max" }, {});
  const show = ({ message }) => {
    throw new Error(message);
  };
  const engine = await createEngine(settings, { fetch, store, show });
  for (const [name, body] of Object.entries(conversations))
    await play(engine, name, body, { logged: name in HTTP_WIRES });
  for (const [name, body] of Object.entries(longConversations))
    await play(engine, name, body, { logged: false });
  await createSessionStates(engine.store).change("ses_responses", {
    routed: true,
    auto: { model: AUTO_MODEL },
  });
  await engine.stripChecks.runIfDue("upstream", async () => true);
  engine.logModelChoice({ session: "ses_responses", turn: "msg_1", tier: "complex", model: AUTO_MODEL });
  await engine.close();
}

const work = mkdtempSync(join(tmpdir(), "jev-fixtures-"));
const jev = await fakeJev();
const redis = await redisServer(work);
try {
  await fill(join(work, "sqlite"));
  await fill(join(work, "redis"), { opened: openRedisStore(redis.url), where: "Redis" });
  const keys = (await dumpRedis(redis)).map((key) => JSON.stringify(key));

  const folder = join(FIXTURES, version);
  mkdirSync(folder, { recursive: true });
  for (const name of ["state.db", "decisions.jsonl"])
    copyFileSync(join(work, "sqlite", name), join(folder, name));
  writeFileSync(join(folder, "redis.json"), `[\n${keys.join(",\n")}\n]\n`);
  writeFileSync(join(folder, "conversations.json"), `${JSON.stringify(conversations, null, 2)}\n`);
  writeFileSync(join(folder, "long-conversations.json"), `${JSON.stringify(longConversations)}\n`);
  console.log(`Wrote test/fixtures/${version}`);
} finally {
  await Promise.all([jev.close(), redis.close()]);
  rmSync(work, { recursive: true, force: true });
}
