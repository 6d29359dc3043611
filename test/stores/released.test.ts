import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FAMILIES } from "../../src/catalogue/families.ts";
import { createEngine } from "../../src/hosts/engine.ts";
import { createSessionStates } from "../../src/hosts/opencode/session-state.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { createOpenCode2Wire } from "../../src/wires/opencode-2/index.ts";
import { HTTP_WIRES } from "../../src/wires/registry.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const FIXTURES = join(import.meta.dirname, "../fixtures");

// Each folder is what one release wrote while routing its conversations.json at xhigh and then at low.
describe.each(readdirSync(FIXTURES))("what version %s stored", (version) => {
  const conversations = JSON.parse(readFileSync(join(FIXTURES, version, "conversations.json"), "utf8"));

  async function opened() {
    const stateDir = scratch();
    cpSync(join(FIXTURES, version), stateDir, { recursive: true });
    return closing(
      await createEngine(readSettings({ stateDir }, {}), {
        fetch,
        show: ({ message }) => expect.fail(message),
      }),
    );
  }

  test.each(Object.keys(conversations))("replays on %s", async (name) => {
    const wire = HTTP_WIRES[name]?.create();
    const body = conversations[name];
    const family = FAMILIES[body.provider === "anthropic" ? "claude" : "gpt"];
    const read = wire
      ? wire.read(Buffer.from(JSON.stringify(body)))
      : createOpenCode2Wire().read({ ...body, family });
    const { router, bounds } = await opened();
    const call = { signal: new AbortController().signal, intent: { kind: "side" }, bounds, upstream: "" };
    const written = read.write((await router.route(read, call)).edit);
    const sent = wire ? JSON.parse(Buffer.concat(written.pieces)) : written;
    const efforts = (sent.input ?? sent.messages).map(
      (item) => /"effort":"(\w+)"/.exec(JSON.stringify(item))?.[1] ?? "-",
    );
    const expected = { responses: "xhigh - - - low", "opencode-2 gpt": "xhigh - - low -" };
    expect(efforts.join(" ")).toBe(expected[name] ?? "- xhigh - - low");
  });

  test("keeps its sessions' state and the predictor's record", async () => {
    const { store } = await opened();
    expect((await createSessionStates(store).read("ses_responses")).auto).toEqual({
      model: "jev-router/gpt-6-astra",
    });
    expect(await store.read("predictor jev jev-latest gpt-6-astra")).toEqual({ "xhigh 4": [1, 1] });
  });

  test("has a log that is read whole", async () => {
    const { stdout, stderr } = await cli([
      "report",
      "--json",
      join(FIXTURES, version, "decisions.jsonl"),
    ]).exited();
    expect(JSON.parse(stdout)).toMatchObject({ requests: 4, efforts: { xhigh: 2, low: 2 } });
    expect([stdout, stderr]).toEqual([
      expect.stringContaining("complex"),
      expect.not.stringContaining("damaged"),
    ]);
  });
});
