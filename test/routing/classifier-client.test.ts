import { describe, expect, onTestFinished, test, vi } from "vitest";
import { checkClassifier } from "../../src/commands/doctor/check-classifier.ts";
import { ClassifierError } from "../../src/routing/classifier/classifier.ts";
import { createClassifierClient } from "../../src/routing/classifier/client.ts";
import { createNotices } from "../../src/routing/notices.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { json } from "../fakes/server.ts";
import { request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const never = () => new Promise(() => {});
const prompt = (text) => request([user(text)]);
const answering = (status, body, headers) => (_, response) => {
  if (typeof body === "string") response.writeHead(status, { "content-type": "text/html" }).end(body);
  else json(response, status, body, headers);
  return true;
};

test.each([
  ["a wrong key", answering(401, {}), "jev_error", "auth", 1],
  ["a missing key", answering(403, {}), "jev_error", "auth", 1],
  ["a firewall's page", answering(403, "<html>Blocked</html>"), "jev_error", "blocked", 1],
  ["a broken rule", answering(422, {}), "jev_error", "http_4xx", 1],
  ["a rate limit", answering(429, {}), "jev_error", "rate_limit", 2],
  [
    "a rate limit beyond the deadline",
    answering(429, {}, { "retry-after": "60" }),
    "jev_error",
    "rate_limit",
    1,
  ],
  ["an empty account", answering(402, {}), "jev_error", "http_4xx", 1],
  ["an overload", answering(529, {}), "jev_error", "http_5xx", 2],
  ["a redirect", answering(307, {}, { location: "/v1/systemone" }), "jev_error", "unknown", 1],
  ["a cut connection", (_, response) => response.destroy(), "jev_error", "connection", 2],
  ["a page", answering(200, "<html>Welcome</html>"), "jev_invalid_output", null, 1],
  ["a flood", answering(200, "x".repeat(2 << 20)), "jev_invalid_output", null, 1],
  [
    "a label not on offer",
    answering(200, { answers: { effort: { choice: "none" } } }),
    "jev_invalid_output",
    null,
    1,
  ],
])("%s falls back", async (_, intercept, fallback, category, attempts) => {
  const { send, jev, notices } = await rig();
  jev.intercept = intercept;
  const { sent, line } = await send(prompt("think hard"));
  expect([sent.effort, notices[0]]).toEqual(["high", expect.stringContaining("built-in rules")]);
  expect(line).toMatchObject({ source: "fallback", fallback, jev_error_category: category, verdict: null });
  expect([jev.calls.length, notices.length]).toEqual([attempts, 1]);
});

test("the deadline covers a body that never ends", async () => {
  const { send, jev } = await rig({ jevTimeoutMs: 300 });
  jev.intercept = (_, response) => response.writeHead(200).write("{") || true;
  expect((await send(prompt("hello"))).line.fallback).toBe("jev_timeout");
  await vi.waitFor(() => expect(jev.calls[0].abandoned).toBe(true));
});

test("a retry can still bring a verdict", async () => {
  const { send, jev, notices } = await rig();
  jev.intercept = (call, response) => jev.calls.length === 1 && answering(500, {})(call, response);
  expect([(await send(prompt("hello"))).line.source, notices]).toEqual(["jev", []]);
});

test("an outage costs two deadlines, and a background probe ends it", async () => {
  const { send, jev, notices, lines } = await rig({ jevTimeoutMs: 300 });
  jev.choose = never;
  for (const text of "abc") await send(prompt(text));
  expect(lines.map((line) => line.fallback)).toEqual(["jev_timeout", "jev_timeout", "jev_circuit_open"]);
  jev.choose = () => "low";
  await vi.waitFor(
    async () => expect((await send(prompt(`${lines.length}`))).line.source).toBe("jev"),
    10_000,
  );
  expect(lines.filter((line) => line.fallback === "jev_timeout")).toHaveLength(2);
  expect(notices).toEqual([expect.stringContaining("in time")]);
});

test("many calls that fail together do not put off the first probe", async () => {
  const { send, jev, lines } = await rig({ jevTimeoutMs: 500 });
  jev.choose = never;
  await Promise.all([..."abcdefghijkl"].map((text) => send(prompt(text))));
  jev.choose = () => "low";
  await vi.waitFor(
    async () => expect((await send(prompt(`${lines.length}`))).line.source).toBe("jev"),
    10_000,
  );
});

test("refused content never opens the breaker", async () => {
  const { send, jev, notices } = await rig();
  jev.intercept = answering(403, "<html>Blocked</html>");
  for (const text of "abcd") await send(prompt(text));
  expect([jev.calls.length, notices.length]).toEqual([4, 1]);
});

test("fallback: previous uses the last verdict, else the fixed effort", async () => {
  const { send, jev, restart } = await rig({
    fallback: "previous",
    fallbackEffort: "max",
    maxEffort: "xhigh",
  });
  jev.choose = () => "low";
  await send(prompt("one"));
  await restart();
  jev.intercept = answering(401, {});
  expect((await send(request([user("one"), ...toolRound(1)]))).sent.effort).toBe("low");
  expect((await send(prompt("another"))).sent.effort).toBe("xhigh");
});

test("fallback: error refuses, and sends nothing", async () => {
  const { send, jev, upstream } = await rig({ fallback: "error" });
  jev.intercept = answering(401, {});
  const { status, text, line } = await send(prompt("hello"));
  expect([status, JSON.parse(text).error.code, upstream.requests]).toEqual([
    400,
    "classifier_unavailable",
    [],
  ]);
  expect(line).toMatchObject({ outcome: "classifier_unavailable", jev_error_category: "auth" });
  await send(prompt("hello"));
  expect(await send(prompt("hello"))).toMatchObject({ status: 400, line: { fallback: "jev_circuit_open" } });
});

test("a client that leaves starts no generation, and nothing is recorded", async () => {
  const { open, send, jev, upstream, lines } = await rig();
  const client = new AbortController();
  jev.choose = () => {
    client.abort();
    return "max";
  };
  await expect(open(prompt("hello"), { signal: client.signal })).rejects.toMatchObject({
    name: "AbortError",
  });
  expect([upstream.requests, lines[0].outcome]).toEqual([[], "cancelled"]);
  jev.choose = () => "low";
  expect((await send(prompt("hello"))).sent.effort).toBe("low");
});

test("a client that leaves at the instant of the deadline gets no fallback", async () => {
  const client = new AbortController();
  const ask = (_, deadline) =>
    new Promise((_, reject) => deadline.addEventListener("abort", () => reject(client.abort())));
  const classifier = createClassifierClient(
    { name: "jev", ask },
    { timeoutMs: 1, retries: 0 },
    createNotices(vi.fn()),
  );
  await expect(classifier.ask({}, client.signal)).rejects.toMatchObject({ name: "AbortError" });
});

test.each([
  [402, {}],
  [429, { error: { code: "insufficient_quota" } }],
])("a %i for an empty account says to add credit, and is not retried", async (status, body) => {
  const { send, jev, notices } = await rig();
  jev.intercept = answering(status, body);
  await send(prompt("hello"));
  expect([notices, jev.calls.length]).toEqual([[expect.stringContaining("Add credit")], 1]);
  expect(notices[0]).not.toContain("URL");
  const finding = await checkClassifier("jev", readSettings({ jevBaseUrl: jev.url }, {}));
  expect(finding).toMatchObject({ status: "FAIL", fix: expect.stringContaining("Add credit") });
});

describe("with several conversations", () => {
  /** A client on a stopped clock, whose classifier fails whenever `fails(conversation)` holds. */
  function failingWhen(fails) {
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    const [calls, notices] = [[], []];
    async function ask({ state }) {
      calls.push(state.from);
      if (fails(state.from)) throw new ClassifierError("http_5xx");
      return { choice: "low", confidence: 1 };
    }
    const show = ({ message }) => notices.push(message);
    const client = createClassifierClient(
      { name: "jev", ask },
      { timeoutMs: 1000, retries: 0 },
      createNotices(show),
    );
    /** One step for each letter, which names its conversation. */
    async function steps(letters, apartMs = 0) {
      const outcomes = [];
      for (const from of letters) {
        vi.advanceTimersByTime(apartMs);
        const question = { choices: { low: "" }, state: { from } };
        outcomes.push((await client.ask(question, new AbortController().signal, from)).failure ?? "ok");
        // Lets a probe end.
        await new Promise(setImmediate);
      }
      return outcomes.join(" ");
    }
    return { client, steps, calls, notices };
  }

  test("one that always fails stops only its own calls, and nobody's predictions", async () => {
    const { steps, client } = failingWhen((from) => from === "x");
    expect(await steps("xxxxa")).toBe("error error circuit_open circuit_open ok");
    await steps("xxxx", 40_000);
    expect([client.canAskInBackground(), await steps("ab")]).toEqual([true, "ok ok"]);
  });

  test("several that have failed before do not add up to an outage", async () => {
    const { steps } = failingWhen((from) => from !== "a");
    expect(await steps("xayaxya")).toBe("error ok error ok error error ok");
  });

  test("an outage with one user costs two waits, and a probe ends it", async () => {
    let down = true;
    const { steps, client } = failingWhen(() => down);
    expect(await steps("aaaaa", 5000)).toBe("error error circuit_open circuit_open circuit_open");
    expect(client.canAskInBackground()).toBe(false);
    down = false;
    expect(await steps("aa", 30_000)).toBe("circuit_open ok");
  });

  test("an outage with many users costs two waits in all, and one probe ends it for all", async () => {
    let down = true;
    const { steps, calls } = failingWhen(() => down);
    expect([await steps("abcd"), calls]).toEqual(["error error circuit_open circuit_open", ["a", "b"]]);
    await steps("abab", 30_000);
    down = false;
    expect([await steps("c", 30_000), await steps("abcd")]).toEqual(["circuit_open", "ok ok ok ok"]);
  });

  test("flapping is told once, and recovery only after a steady minute", async () => {
    let [count, flapping] = [0, true];
    const { steps, notices } = failingWhen(() => flapping && count++ % 4 === 0);
    await steps("a".repeat(41), 40_000);
    flapping = false;
    await steps("a".repeat(20), 1000);
    expect(notices).toEqual([expect.stringContaining("is failing")]);
    await steps("aa", 45_000);
    expect(notices.slice(1)).toEqual([expect.stringContaining("answering again")]);
  });
});
