import { describe, expect, test, vi } from "vitest";
import { decisionRecord } from "../../src/log/record.ts";
import { assistant, developer, request, toolRound, update, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const opening = [developer, user("fix it")];
const named = { conversationId: "one" };
const looped = [...opening, ...toolRound(1)];
const answered = [...looped, assistant("Done.")];

describe("placement", () => {
  test("before the user's message, last after tool output, and only on a change", async () => {
    const { send } = await rig();
    const first = await send(request(opening), { session: "ses_1", turn: "msg_1" });
    expect(first.layout).toBe("developer high user");
    expect(decisionRecord.strict().parse(first.line)).toMatchObject({
      session: "ses_1",
      effort: "high",
      previous_effort: null,
      verdict: "high",
      confidence: 0.9,
      lineage_status: "new",
      reasoning_tokens: 640,
    });
    expect((await send(request(looped))).layout).toBe("developer high user call output low");
    const third = await send(request([...looped, ...toolRound(2)]));
    expect(third.layout).toBe("developer high user call output low call output");
    expect(third.line).toMatchObject({ effort: "low", previous_effort: "low", history_updates_replayed: 2 });
  });

  test("last, for a prompt typed after an abort", async () => {
    const { send } = await rig();
    await send(request(looped));
    expect((await send(request([...looped, user("stop")]))).layout).toBe(
      "developer user call output low user high",
    );
  });

  test("nowhere, and unasked, when every place touches an update", async () => {
    const { send, jev } = await rig();
    const { layout, line } = await send(
      request([...opening, update("low")], { reasoning: { effort: "low" } }),
    );
    expect(layout).toBe("developer user low");
    expect(line).toMatchObject({ source: "held", reason: "no_slot", effort: "low" });
    expect(jev.calls).toEqual([]);
  });

  test("ours gives way to a caller's update in the same place", async () => {
    const { send } = await rig();
    await send(request(looped));
    const { layout, status } = await send(request([...looped, update("max"), user("harder")]));
    expect([status, layout]).toEqual([200, "developer user call output max user"]);
  });

  test("stated again after a compaction, and never after its trigger", async () => {
    const { send, jev } = await rig();
    await send(request(opening));
    const trigger = await send(request([...looped, { type: "compaction_trigger" }]));
    expect(trigger.layout).toBe("developer high user call output compaction_trigger");
    expect(trigger.line.kind).toBe("side");
    jev.choose = () => "high";
    expect((await send(request([...looped, { type: "compaction" }]))).layout).toMatch(
      /output compaction high$/,
    );
  });

  test("always stated, last, when the upstream holds the history", async () => {
    const { send, jev } = await rig();
    jev.choose = () => "medium";
    const first = await send(request("hello"));
    expect(first.sent.body.input).toBe("hello");
    const previous_response_id = JSON.parse(first.text).id;
    const next = await send(request("more", { previous_response_id }));
    expect(next.sent.body.input).toEqual([{ role: "user", content: "more" }, update("medium")]);
    expect(next.line.lineage_status).toBe("untracked");
    expect((await send({ model: "gpt-6-astra", previous_response_id })).sent.body.input).toEqual([
      update("medium"),
    ]);
  });

  test("a string input is continued by the message that it stands for", async () => {
    const { send } = await rig();
    expect((await send(request("hello"))).layout).toBe("high user");
    expect((await send(request([{ role: "user", content: "hello" }, ...toolRound(1)]))).layout).toBe(
      "high user call output low",
    );
  });
});

describe("the base effort", () => {
  const stating = (input, effort) => request(input, { reasoning: { effort } });

  test("is fixed by the first record", async () => {
    const { send, restart } = await rig();
    await send(stating(opening, "low"), named);
    await restart({ baseEffort: "high" });
    expect((await send(stating(looped, "max"), named)).sent.body.reasoning.effort).toBe("low");
  });

  test("is the client's own, else medium, unless baseEffort is set", async () => {
    const { send, restart } = await rig();
    const baseOf = async (body) => (await send(body)).sent.body.reasoning.effort;
    expect([await baseOf(stating([user("a")], "xhigh")), await baseOf(request([user("b")]))]).toEqual([
      "xhigh",
      "medium",
    ]);
    await restart({ baseEffort: "low" });
    expect(await baseOf(stating([user("c")], "xhigh"))).toBe("low");
  });

  test("is the client's own in a conversation joined midway", async () => {
    const { send } = await rig();
    expect((await send(stating(looped, "xhigh"))).sent.body.reasoning.effort).toBe("xhigh");
  });

  test("is what the session had unrouted, but only on the same model", async () => {
    const { send } = await rig();
    const baseAfter = async (model, input) =>
      (await send(request(input), { sessionHistory: { unrouted: { model, effort: "max" } } })).sent.body
        .reasoning.effort;
    expect([
      await baseAfter("gpt-6-luna", [user("other"), ...toolRound(1)]),
      await baseAfter("gpt-6-astra", looped),
    ]).toEqual(["medium", "max"]);
  });

  test("survives an edit of the first prompt", async () => {
    const { send } = await rig({ baseEffort: "medium" });
    await send(stating([developer, user("plan <system-reminder>…</system-reminder>")], "xhigh"));
    expect((await send(stating(looped, "xhigh"))).sent.body.reasoning.effort).toBe("medium");
  });
});

describe("settings", () => {
  test("a retry repeats the decision, also after a restart", async () => {
    const { send, jev, restart } = await rig();
    const first = await send(request(opening));
    jev.choose = () => "max";
    await restart();
    const again = await send(request(opening));
    expect(again.sent.raw).toEqual(first.sent.raw);
    expect([again.line.source, jev.calls.length]).toEqual(["repeat", 1]);
  });

  test("bounds shape the question, in rising order", async () => {
    const { send, jev } = await rig({ minEffort: "none", maxEffort: "high" });
    await send(request(opening));
    await send(request(opening, { model: "gpt-6-luna" }));
    expect(jev.calls.map((call) => Object.keys(call.body.questions.effort.criteria))).toEqual([
      ["low", "medium", "high"],
      ["none", "low", "medium", "high"],
    ]);
  });

  test.each([
    ["equal bounds", { minEffort: "xhigh", maxEffort: "xhigh" }, opening, {}, "xhigh"],
    ["a variant, even beyond the bounds", { maxEffort: "medium" }, opening, { pin: "max" }, "max"],
    ["a variant that the model lacks", {}, opening, { pin: "none" }, "low"],
    ["the caller's change", {}, [...answered, update("max"), user("harder")], {}, "max"],
  ])("pinned by %s", async (_, options, input, call, effort) => {
    const { send, jev } = await rig(options);
    const { sent, line } = await send(request(input), call);
    expect([sent.effort, line.effort, line.source, jev.calls.length]).toEqual([effort, effort, "pinned", 0]);
  });

  test("a restatement or a compaction's echo does not pin", async () => {
    const { send } = await rig();
    const restated = [update("max"), ...answered, update("max"), user("again")];
    expect((await send(request(restated))).line).toMatchObject({ source: "jev", effort: "high" });
    const echoed = [...answered, { type: "compaction" }, update("low"), user("go on")];
    expect((await send(request(echoed))).line).toMatchObject({ source: "jev", effort: "high" });
  });

  test("shadow sends the client's bytes without waiting, and logs the verdict", async () => {
    const { send, jev, lines } = await rig({ shadow: true });
    const verdict = Promise.withResolvers();
    jev.choose = () => verdict.promise;
    const body = JSON.stringify(request(opening));
    expect((await send(body)).sent.raw.toString()).toBe(body);
    expect(lines).toEqual([]);
    verdict.resolve("max");
    await vi.waitFor(() =>
      expect(lines).toMatchObject([{ source: "shadow", effort: null, verdict: "max", waited_ms: 0 }]),
    );
  });

  test("shadow replays a routed past, and restates the client's effort once", async () => {
    const { send, restart } = await rig();
    await send(request(opening), named);
    await restart({ shadow: true });
    const stated = { reasoning: { effort: "xhigh" } };
    await send(request(looped, stated), named);
    const { layout, sent } = await send(request([...looped, ...toolRound(2)], stated));
    expect([layout, sent.body.reasoning.effort]).toEqual([
      "developer high user call output xhigh call output",
      "medium",
    ]);
  });

  test("a side request replays, and is otherwise untouched", async () => {
    const { send, jev } = await rig();
    const title = JSON.stringify(request([user("a title, please")]));
    expect((await send(title, { intent: { kind: "side" } })).sent.raw.toString()).toBe(title);
    await send(request(opening));
    expect(
      (await send(request([...answered, user("summarise")]), { intent: { kind: "side" } })).layout,
    ).toMatch(/^developer high user call/);
    expect(jev.calls).toHaveLength(1);
  });

  test.each([
    [{ model: "gpt-5.5" }, "unsupported_model"],
    [{ model: "gpt-6-astra-pro" }, "unsupported_model"],
    [{ reasoning: { mode: "pro" } }, "pro_mode"],
    [{ multi_agent: { enabled: true } }, "multi_agent"],
    [{ truncation: "auto" }, "auto_truncation"],
    [{ temperature: 0 }, "sampling_parameters"],
    [{ reasoning: { experimental: { persistent: true } } }, "persistent_reasoning"],
  ])("%j is unroutable", async (rest, reason) => {
    const { send, jev, restart, upstream } = await rig();
    const body = JSON.stringify(request(opening, rest));
    const passed = await send(body);
    expect(passed.sent.raw.toString()).toBe(body);
    expect(passed.line).toMatchObject({ kind: "unroutable", reason, source: null });
    await restart({ unroutable: "reject" });
    const refused = await send(body);
    expect([refused.status, refused.line.outcome, refused.line.reason]).toEqual([400, "unroutable", reason]);
    expect([jev.calls.length, upstream.requests.length]).toEqual([0, 1]);
  });
});

test.each([
  [{}, "none", {}, "none"],
  [{}, "none", { "x-jev-effort": "none" }, "none"],
  [{}, "none", { "x-jev-max-effort": "none" }, "none"],
  [{}, "none", { "x-jev-max-effort": "high" }, "none"],
  [{}, "none", { "x-jev-min-effort": "low" }, "low"],
  [{}, "high", { "x-jev-effort": "none" }, "none"],
  [{ minEffort: "low" }, "none", {}, "low"],
  [{ minEffort: "low" }, "none", { "x-jev-effort": "none" }, "low"],
])(
  "with %j, an own effort of %s and the headers %j, the rules run at %s",
  async (options, effort, headers, expected) => {
    const { send } = await rig({ classifier: "rules", ...options });
    const body = request([user("Fix the bug.")], { model: "gpt-6-luna", reasoning: { effort } });
    expect((await send(body, { headers })).sent.effort).toBe(expected);
  },
);
