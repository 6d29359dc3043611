import { describe, expect, test } from "vitest";
import { failingOnce, refusing, updatesIn } from "../fakes/gateway.ts";
import { BASE, statement } from "../support/claude.ts";
import { scratch } from "../support/scratch.ts";
import { withUsers } from "../support/users.ts";

/** A client that talks in a thread, and can fork it by sending the whole history. */
function threadOn(send, call) {
  const history = [];
  let id;
  async function post(thread, messages, rest) {
    const result = await send({ ...BASE, thread, messages, ...rest }, call);
    const message = rest?.stream ? undefined : JSON.parse(result.text);
    id = /msg_\d+/.exec(result.text)[0];
    history.push({ role: "assistant", content: message?.content });
    return result;
  }
  return {
    say(content, rest) {
      history.push({ role: "user", content });
      const thread = id ? { type: "continue", previous_message_id: id } : { type: "create" };
      return post(thread, history.slice(-1), rest);
    },
    fork(content) {
      history.push({ role: "user", content });
      return post({ type: "create" }, [...history]);
    },
  };
}

describe("a thread keeps the betas of its first request", () => {
  test("which can take updates later, though it needed none itself", async () => {
    const thread = threadOn((await withUsers("messages")).send);
    const stated = { output_config: { effort: "medium" } };
    expect(updatesIn((await thread.say("medium", stated)).sent.body)).toEqual([]);
    expect((await thread.say("low", stated)).line).toMatchObject({
      effort: "low",
      outcome: "completed",
      sends: 1,
    });
  });

  test("which keeps ours through a 500", async () => {
    const { send, upstream } = await withUsers("messages");
    const thread = threadOn(send);
    upstream.gateway = failingOnce(500);
    await thread.say("high");
    expect((await thread.say("low")).line.effort).toBe("low");
  });

  test("which takes none if it had to go without our beta", async () => {
    const { send, upstream } = await withUsers("messages");
    const thread = threadOn(send);
    upstream.gateway = refusing(({ headers }) => headers["anthropic-beta"] !== undefined);
    await thread.say("low");
    upstream.gateway = undefined;
    expect((await thread.say("high")).line).toMatchObject({
      reason: "no_slot",
      outcome: "completed",
      sends: 1,
    });
  });

  test("with thinking off", async () => {
    const thread = threadOn((await withUsers("messages")).send);
    for (const text of ["low", "high"]) {
      const { line } = await thread.say(text, { thinking: { type: "disabled" } });
      expect(line).toMatchObject({ reason: "thinking_mode", outcome: "completed", sends: 1 });
    }
  });

  test("when the router's record of it is lost", async () => {
    const { send, restart } = await withUsers("messages");
    const thread = threadOn(send);
    await thread.say("low");
    await restart({ stateDir: scratch() });
    expect((await thread.say("high")).line).toMatchObject({ reason: "unknown_thread", outcome: "completed" });
  });
});

test("an effort that a client stated earlier in a thread is still its own", async () => {
  const { send } = await withUsers("messages");
  const prompt = { role: "user", content: "low" };
  const headers = { "anthropic-beta": "per-turn-control-2026-07-01" };
  const first = await send(
    { ...BASE, thread: { type: "create" }, messages: [prompt, statement("xhigh")] },
    { headers },
  );
  const thread = { type: "continue", previous_message_id: JSON.parse(first.text).id };
  const { line } = await send({ ...BASE, thread, messages: [prompt] }, { headers });
  expect([line.own_effort, line.effort]).toEqual(["xhigh", "low"]);
});

test.each([false, true])(
  "after a compaction in a thread the effort is stated again (stream: %s)",
  async (stream) => {
    const { send, upstream, restart } = await withUsers("messages");
    const play = upstream.model;
    upstream.model = (each) => ({
      ...play(each),
      before: upstream.requests.length === 1 ? [{ type: "compaction", content: "Summary." }] : [],
    });
    const thread = threadOn(send);
    await thread.say("max look", { stream });
    await restart();
    const result = [{ type: "tool_result", tool_use_id: "toolu_1", content: "ok" }];
    expect((await thread.say(result)).line.effort).toBeNull();
    const { sent, line } = await thread.say("max");
    expect([sent.effort, line.effort, updatesIn(sent.body)]).toEqual(["max", "max", ["max"]]);
    expect(updatesIn((await thread.say("max")).sent.body)).toEqual([]);
  },
);

test.each([
  ["another user's", { key: "other" }],
  ["the same user's", {}],
])("a fork keeps its updates when %s thread has had the same prompts", async (_, call) => {
  const { send, jev, upstream } = await withUsers("messages");
  const [mine, other] = [threadOn(send), threadOn(send, call)];
  for (const thread of [mine, other]) {
    jev.choose = () => "high";
    await thread.say("review the diff");
    jev.choose = () => (thread === mine ? "max" : "low");
    await thread.say("go on");
  }
  const before = upstream.requests.length;
  const { sent } = await mine.fork("fix it");
  expect([updatesIn(sent.body), sent.dropped]).toEqual([["high", "max", "low"], []]);
  expect(upstream.requests.length - before).toBe(1);
});
