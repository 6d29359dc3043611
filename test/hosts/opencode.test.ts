import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test, vi } from "vitest";
import { byEvidence } from "../fakes/jev.ts";
import { expectCacheHits, expectPrefixIntact } from "../support/prefix.ts";
import { versions } from "./programs.ts";
import { MODEL, PATIENT, PIXEL, stage, UPSTREAM_KEY } from "./stage.ts";

describe.each(versions("1.19.5", "1.18.29", "2.2.5"))("conversations in OpenCode %s", (version) => {
  let s;
  let id;

  beforeAll(async () => {
    s = await stage(version);
    s.configure({ jevTimeoutMs: 60_000 });
    await s.host.serve();
  });
  afterAll(() => s.close());
  beforeEach(async () => {
    s.forget();
    s.jev.choose = byEvidence;
    id = await s.host.session();
  });
  afterEach(() => {
    expectPrefixIntact(s.upstream.steps());
    for (const { error, headers } of s.upstream.requests) {
      expect(error).toBeUndefined();
      expect(headers.authorization).toBe(`Bearer ${UPSTREAM_KEY}`);
      expect(Object.keys(headers).filter((name) => name.startsWith("x-jev-"))).toEqual([]);
    }
  });

  test("a tool loop over two turns, with a restart between", async () => {
    await s.host.prompt(id, "break things");
    await s.logged(id, 3);
    await s.host.serve();
    await s.host.prompt(id, "now list files");

    // `exit 3` prints nothing, so only the host's own word can have told Jev of the failure.
    expect(s.efforts()).toEqual(["high", "low", "xhigh", "high", "low"]);
    const steps = s.upstream.steps();
    expect(steps.map((step) => step.body.reasoning)).toEqual(
      steps.map(() => ({ effort: "medium", summary: "auto" })),
    );
    expectCacheHits(steps);
    expect(s.jev.calls).toHaveLength(5);
    const lines = await s.logged(id, 5);
    expect(lines[3]).toMatchObject({
      effort: "high",
      previous_effort: "xhigh",
      source: "jev",
      lineage_status: "preserved",
      history_updates_replayed: 3,
      outcome: "completed",
      cached_input_tokens: steps[3].usage.input_tokens_details.cached_tokens,
    });
    expect(new Set(lines.map((line) => line.turn_id)).size).toBe(2);
  });

  test("plan, then build", async () => {
    await s.host.prompt(id, "plan to list files", { agent: "plan" });
    await s.host.prompt(id, "go and list files", { agent: "build" });
    await s.host.prompt(id, "thanks", { agent: "build" });
    expect(s.efforts()).toEqual(["high", "low", "high", "low", "high"]);
    expect(JSON.stringify(s.upstream.steps()[0].items)).toContain("<system-reminder>");
    expect(new Set(s.jev.calls.map((call) => call.state.user_request))).toEqual(
      new Set(["plan to list files", "go and list files", "thanks"]),
    );
  });

  test("undo", async () => {
    await s.host.prompt(id, "list files before the undo");
    await s.host.prompt(id, "a mistake");
    await s.host.undo(id);
    s.jev.choose = () => "max";
    await s.host.prompt(id, "what I meant");
    expect(s.efforts()).toEqual(["high", "low", "high", "max"]);
    expect(JSON.stringify(s.upstream.steps()[3].items)).not.toContain("a mistake");
    expect((await s.logged(id, 4))[3]).toMatchObject({
      lineage_status: "branched",
      history_updates_replayed: 2,
    });
  });

  test("fork", async () => {
    await s.host.prompt(id, "list files before the fork");
    await s.host.prompt(await s.host.fork(id), "go on in the fork");
    const [, parent, fork] = s.upstream.steps();
    expect(fork.items.slice(0, parent.items.length)).toEqual(parent.items);
    expect(s.efforts()).toEqual(["high", "low", "high"]);
  });

  test("a subagent", async () => {
    await s.host.prompt(id, "delegate this");
    expect(s.efforts()).toEqual(["high", "high", "low", "low"]);
    const [first, childFirst, childSecond, second] = s.upstream.steps();
    expectCacheHits([first, second]);
    expectCacheHits([childFirst, childSecond]);
  });

  test("compaction and the title ask nothing", async () => {
    await s.host.prompt(id, "list files before compacting");
    await s.host.compact(id, MODEL);
    await s.host.prompt(id, "list files after compacting");
    expect(s.jev.calls.map((call) => call.state.new_user_message)).toEqual([true, false, true, false]);
    expect(s.efforts().slice(-2)).toEqual(["high", "low"]);
    expect(JSON.stringify(s.upstream.requests.at(-1).items)).toContain("A summary.");
    await s.logged(id, 4);
    expect(s.box.log().filter((line) => line.session === id && line.kind === "side")).toHaveLength(2);
  });

  test("an image reaches the model, and not the classifier", async () => {
    await s.host.prompt(id, "what is this?", { image: PIXEL });
    expect(JSON.stringify(s.upstream.steps()[0].items)).toContain('"input_image"');
    expect(s.efforts()).toEqual(["high"]);
    expect(s.jev.calls[0].raw.toString()).not.toContain("iVBOR");
    expect(s.jev.calls[0].state.user_request).toBe("what is this?");
  });

  test("an interrupt while classifying starts no generation", async () => {
    s.jev.choose = () => new Promise(() => {});
    await s.host.submit(id, "never mind");
    await vi.waitFor(() => expect(s.jev.calls).toHaveLength(1), PATIENT);
    await s.host.interrupt(id);
    await vi.waitFor(() => expect(s.jev.calls[0].abandoned).toBe(true), PATIENT);
    expect((await s.logged(id, 1))[0].outcome).toBe("cancelled");
    expect(s.upstream.steps()).toEqual([]);

    s.jev.choose = byEvidence;
    await s.host.prompt(id, "after all");
    expect(s.efforts()).toEqual(["high"]);
  });

  test("an effort variant pins without losing the cache", async () => {
    await s.host.prompt(id, "list files unpinned");
    await s.host.prompt(id, "list files pinned", { variant: "max" });
    await s.host.prompt(id, "unpinned again", { variant: "default" });
    expect(s.efforts()).toEqual(["high", "low", "max", "max", "high"]);
    expect(s.jev.calls).toHaveLength(3);
    expectCacheHits(s.upstream.steps());
  });
});
