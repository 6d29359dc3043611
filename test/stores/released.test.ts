import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createEngine } from "../../src/hosts/engine.ts";
import { createSessionStates } from "../../src/hosts/opencode/session-state.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { createOpenCode2Wire } from "../../src/wires/opencode-2/index.ts";
import { createHttpWires } from "../../src/wires/registry.ts";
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
    const wire = createHttpWires("proxy").get(name);
    const body = conversations[name];
    const read = wire ? wire.read(Buffer.from(JSON.stringify(body))) : createOpenCode2Wire().read(body);
    const step = await (await opened()).route(read, { signal: new AbortController().signal, side: true });
    const sent = wire ? JSON.parse(Buffer.concat(step.body.pieces)) : step.body;
    const efforts = (sent.input ?? sent.messages).map(
      (item) => /"effort":"(\w+)"/.exec(JSON.stringify(item))?.[1] ?? "-",
    );
    const expected = { responses: "xhigh - - - low", "opencode-2 gpt": "xhigh - - low -" };
    expect(efforts.join(" ")).toBe(expected[name] ?? "- xhigh - - low");
  });

  test("keeps its sessions' notes and the predictor's record", async () => {
    const { notes } = await opened();
    expect((await createSessionStates(notes).read("ses_responses")).auto).toEqual({
      model: "jev-router/gpt-6-astra",
    });
    expect(await notes.read("predictor jev jev-latest gpt-6-astra")).toEqual({ "xhigh 4": [1, 1] });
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
