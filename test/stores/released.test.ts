import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FAMILIES } from "../../src/catalogue/families.ts";
import { createEngine } from "../../src/hosts/engine.ts";
import { createSessionStates } from "../../src/hosts/opencode/session/state.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { openRedisStore } from "../../src/stores/redis.ts";
import { createOpenCode2Wire } from "../../src/wires/opencode-2/index.ts";
import { HTTP_WIRES } from "../../src/wires/registry.ts";
import { routeOnce } from "../support/bare-router.ts";
import { loadRedis, redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures");
/** That release's own folder has no Redis keys, and is never edited. These were written by its code. */
const REDIS_OF_0_1_0 = join(import.meta.dirname, "redis-0.1.0");

const readJson = (...path) =>
  existsSync(join(...path)) ? JSON.parse(readFileSync(join(...path), "utf8")) : {};
const effortsIn = (sent) =>
  (sent.input ?? sent.messages).map((item) => /"effort":"(\w+)"/.exec(JSON.stringify(item))?.[1] ?? "-");

test("the version in package.json has its fixtures", () => {
  expect(readdirSync(FIXTURES)).toContain(readJson(import.meta.dirname, "../../package.json").version);
});

// Each folder is what one release wrote while routing its conversations at xhigh and low by turns: see
// scripts/make-fixtures.ts.
describe.each(readdirSync(FIXTURES))("what version %s stored", (version) => {
  const folder = join(FIXTURES, version);
  const conversations = readJson(folder, "conversations.json");

  describe.each(["SQLite", "Redis"])("in %s", (kind) => {
    const source = kind === "Redis" && version === "0.1.0" ? REDIS_OF_0_1_0 : folder;

    async function opened() {
      const stateDir = scratch();
      let store;
      if (kind === "SQLite") cpSync(source, stateDir, { recursive: true });
      else {
        const redis = closing(await redisServer(scratch()));
        await loadRedis(redis, readJson(source, "redis.json"));
        store = { opened: openRedisStore(redis.url), where: "Redis" };
      }
      const settings = readSettings({ stateDir, classifier: "rules" }, {});
      return closing(
        await createEngine(settings, { fetch, store, show: ({ message }) => expect.fail(message) }),
      );
    }

    async function route({ router, bounds }, name, body, intent = { kind: "side" }) {
      const wire = HTTP_WIRES[name]?.create();
      const family = FAMILIES[body.provider === "anthropic" ? "claude" : "gpt"];
      const read = wire
        ? wire.read(Buffer.from(JSON.stringify(body)))
        : createOpenCode2Wire().read({ ...body, family });
      const call = { signal: new AbortController().signal, intent, bounds, upstream: "" };
      const written = read.write((await routeOnce(router, read, call)).edit);
      return effortsIn(wire ? JSON.parse(Buffer.concat(written.pieces)) : written);
    }

    test.each(Object.keys(conversations))("replays on %s", async (name) => {
      const efforts = await route(await opened(), name, conversations[name]);
      const expected = { responses: "xhigh - - - low", "opencode-2 gpt": "xhigh - - low -" };
      expect(efforts.join(" ")).toBe(expected[name] ?? "- xhigh - - low");
    });

    for (const [name, body] of Object.entries(readJson(source, "long-conversations.json"))) {
      test(`replays 70 updates on ${name}, and carries on from them`, async () => {
        const engine = await opened();
        const stated = async (...args) =>
          (await route(engine, name, ...args)).filter((each) => each !== "-").join(" ");
        const expected = "xhigh low ".repeat(35);
        expect(await stated(body)).toBe(expected.trim());
        const list = body.input ? "input" : "messages";
        const turn = [
          { role: "assistant", content: "Done." },
          { role: "user", content: "More." },
        ];
        const longer = { ...body, [list]: [...body[list], ...turn] };
        await stated(longer, { kind: "pin", effort: "max" });
        expect(await stated(longer)).toBe(`${expected}max`);
      });
    }

    test("keeps its sessions' state and the predictor's record", async () => {
      const { store } = await opened();
      expect((await createSessionStates(store).read("ses_responses")).auto).toEqual({
        model: "jev-router/gpt-6-astra",
      });
      const [key, value] =
        version === "0.1.0"
          ? ["predictor jev jev-latest gpt-6-astra", { "xhigh 4": [1, 1] }]
          : ["prediction jev jev-latest", { ledger: { routineSteps: 1 } }];
      expect(await store.read(key)).toMatchObject(value);
    });
  });

  test("has a log that is read whole", async () => {
    const { stdout, stderr } = await cli(["report", "--json", join(folder, "decisions.jsonl")]).exited();
    expect(JSON.parse(stdout)).toMatchObject({ requests: 4, efforts: { xhigh: 2, low: 2 } });
    expect([stdout, stderr]).toEqual([
      expect.stringContaining("complex"),
      expect.not.stringContaining("damaged"),
    ]);
  });
});
