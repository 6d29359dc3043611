import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { anyUpdate, FAULTS, failing, PLACINGS, refusing, updatesIn, WORDINGS } from "../fakes/gateway.ts";
import { chat, withUsers } from "../support/users.ts";

// Invariant 3: each user plays the same moves twice, directly and through the router, behind a gateway of their own.

const effort = fc.constantFrom("low", "medium", "xhigh", "max");
const how = fc.tuple(
  fc.constantFrom(...Object.keys(PLACINGS)),
  fc.oneof(fc.constantFrom(...WORDINGS), fc.string()),
);

/** What a gateway refuses. The first is one that works. */
const DISLIKES = {
  nothing: () => false,
  "all updates": anyUpdate,
  "one effort": ({ body }) => updatesIn(body).includes("max"),
  "any beta": ({ headers }) => headers["anthropic-beta"] !== undefined,
  "a request-level effort": ({ body }) => (body.reasoning ?? body.output_config)?.effort === "medium",
};

const move = fc.record({
  effort,
  tool: fc.boolean(),
  wrong: fc.nat(5).map((n) => n === 0),
  undo: fc.nat(5).map((n) => n === 0),
});
const account = fc.record({
  dislikes: fc.constantFrom("nothing", ...Object.keys(DISLIKES)),
  how,
  ownError: how,
  stated: fc.constantFrom(undefined, "high"),
  named: fc.boolean(),
  conversations: fc.array(fc.array(move, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 2 }),
});

/** As often as OpenCode tries a request that gets a 5xx. */
const TRIES = 6;

async function play(client, moves) {
  const results = [];
  async function persist(first, options) {
    let result = await first;
    for (let tries = 1; tries < TRIES && result.status >= 500; tries++) result = await client.resend(options);
    results.push(result);
    return result;
  }
  for (const { effort, tool, wrong, undo } of moves) {
    const before = { history: client.history, reply: client.reply };
    const text = `${effort}${tool ? " look" : ""}`;
    const options = wrong ? { body: { wrong } } : {};
    await persist(client.say(text, options), options);
    if (wrong) await persist(client.resend());
    if (client.callsTool()) await persist(client.say());
    if (undo) Object.assign(client, before);
  }
  return results;
}

/** Each wire, with what gives a conversation a system prompt of its own. */
const throughOpenRouter = (model) => (body, system) => ({
  ...body,
  model,
  messages: [{ role: "system", content: system }, ...body.messages],
});
const CASES = [
  ["GPT", "responses", (body, instructions) => ({ ...body, instructions })],
  ["Claude", "messages", (body, system) => ({ ...body, system })],
  ["GPT", "chat/completions", throughOpenRouter("openai/gpt-6-astra")],
  ["Claude", "chat/completions", throughOpenRouter("anthropic/claude-opus-5.5")],
];

test.each(CASES)(
  "for %s on %s, whatever works directly works through the router",
  async (_, wire, withSystem) => {
    const { upstream, open, lines } = await withUsers(wire, { classifier: "jev", decisionsLogPath: false });
    let [run, requests] = [0, 0];

    await fc.assert(
      fc.asyncProperty(fc.array(account, { minLength: 2, maxLength: 3 }), async (accounts) => {
        run++;
        upstream.requests.length = 0;
        upstream.gateway = (request, response) => {
          const { dislikes, how, ownError } = accounts[request.headers["x-api-key"].split(" ")[1]];
          return (
            refusing(DISLIKES[dislikes], ...how)(request, response) ||
            refusing(({ body }) => body.wrong, ...ownError)(request, response)
          );
        };
        const read = async (response) => ({ status: response.status, text: await response.text() });
        const direct = (body, { key }) =>
          fetch(`${upstream.baseUrl}/${wire}`, {
            method: "POST",
            headers: { "anthropic-version": "2023-06-01", "x-api-key": key, authorization: `Bearer ${key}` },
            body: JSON.stringify(body),
          }).then(read);
        async function routed(body, call) {
          const turn = `${++requests}`;
          const result = await open(body, { ...call, headers: { ...call.headers, "x-try": turn } }).then(
            read,
          );
          expect(
            upstream.requests.filter(({ headers }) => headers["x-try"] === turn).length,
          ).toBeLessThanOrEqual(3);
          return result;
        }

        const conversations = accounts.flatMap((each, n) =>
          each.conversations.map((moves, m) => ({
            ...each,
            moves,
            key: `${run} ${n}`,
            id: `${run}-${n}-${m}`,
          })),
        );
        await Promise.all(
          conversations.map(async ({ moves, key, id, stated, named, dislikes, how }) => {
            // Users without ids share nothing but the prompts, as each has an own key and system prompt.
            const system = `${id} ${"Be careful. ".repeat(400)}`;
            const always = {
              key,
              headers: { "x-id": id, "x-api-key": key },
              session: id,
              conversationId: named ? id : undefined,
            };
            const start = (post) => {
              const withBody = (given, call) => post(withSystem(given, system), call);
              const client = chat(wire, withBody, always);
              const resend = client.resend;
              client.resend = (options) => resend({ effort: stated, ...options });
              return client;
            };
            const expected = await play(start(direct), moves);
            const actual = await play(start(routed), moves);

            expect(actual.map(({ answered }) => answered)).toEqual(expected.map(({ answered }) => answered));
            // With two faults in one request, the first error may be the one about our update.
            for (const [n, { answered, status, text }] of dislikes === "nothing" ? expected.entries() : [])
              if (!answered) expect([actual[n].status, actual[n].text]).toEqual([status, text]);

            const sent = upstream.requests.filter(({ headers, usage }) => headers["x-id"] === id && usage);
            const completed = () =>
              lines.filter((line) => line.session === id && line.outcome === "completed");
            // OpenRouter's lines wait for the check for stripped updates.
            await vi.waitFor(() => expect(completed()).toHaveLength(sent.length), { interval: 2 });
            const logged = completed();
            expect(logged.map(({ effort }) => effort ?? undefined)).toEqual(sent.map(({ effort }) => effort));
            // A conversation keeps its prefix and its thinking, whatever happens to others and to new updates.
            for (const [n, { body, dropped = [] }] of sent.entries()) {
              const history = (each) => each.input ?? each.messages;
              const replies = history(body).filter((item) => item.role === "assistant" || item.call_id);
              const earlier = sent.slice(0, n).map((each) => each.body);
              const continued = earlier.some(
                (each) =>
                  JSON.stringify(history(body).slice(0, history(each).length)) ===
                    JSON.stringify(history(each)) &&
                  JSON.stringify([body.reasoning, body.output_config]) ===
                    JSON.stringify([each.reasoning, each.output_config]) &&
                  history(each).length >=
                    history(body).findLastIndex(
                      (item) => item.type === "reasoning" || item.role === "assistant",
                    ) -
                      1,
              );
              expect([replies.length === 0 || continued, dropped], `${dislikes} ${how} ${n}`).toEqual([
                true,
                [],
              ]);
            }
            if (dislikes === "nothing")
              expect(logged.filter(({ reason }) => /refused|unsupported/.test(reason))).toEqual([]);
          }),
        );
      }),
      { numRuns: Number(process.env.RUNS ?? 25) },
    );
  },
);

const trouble = fc.oneof(
  fc.constant(undefined),
  fc.record({ kind: fc.constant("passing fault"), how: fc.constantFrom(...Object.keys(FAULTS)) }),
  fc.record({
    kind: fc.constant("outage, or an error of the client's own"),
    how: fc.constantFrom("second event", ...Object.keys(FAULTS)),
    tries: fc.integer({ min: 1, max: 13 }),
  }),
);
const turns = fc.array(fc.record({ effort, trouble }), { minLength: 1, maxLength: 6 });

test.each(CASES)("for %s on %s, trouble that passes leaves no trace", async (_, wire, withSystem) => {
  const { upstream, open, lines, notices } = await withUsers(wire, {
    decisionsLogPath: false,
  });
  let run = 0;

  await fc.assert(
    fc.asyncProperty(turns, async (moves) => {
      const key = `key-${++run}`;
      const post = async (body, call) => {
        upstream.requests.length = 0;
        const response = await open(withSystem(body, "Be careful."), { ...call, key, session: key });
        return { status: response.status, text: await response.text(), sends: [...upstream.requests] };
      };
      const client = chat(wire, post, { effort: "high" });
      const sendCounts = [];
      let answered = [];

      for (const { effort, trouble: { kind, how, tries = 1 } = {} } of moves) {
        const isNothingNew = answered.includes(effort);
        const results = [];
        const once = async () =>
          results.push(await (results.length > 0 ? client.resend() : client.say(effort)));
        const fails = () => kind !== "passing fault" || upstream.requests.length === 1;
        upstream.intercept = kind && failing(fails, how);
        for (let tried = 0; kind && tried < tries; tried++) await once();
        upstream.intercept = undefined;
        if (!results.at(-1)?.answered) await once();

        const counts = results.map(({ sends }) => sends.length);
        expect(Math.max(...counts)).toBeLessThanOrEqual(3);
        if (isNothingNew) expect(counts.slice(0, 2)).toEqual([1, 1].slice(0, counts.length));
        // The request that a passing fault met may have gone without its update. The next runs at its verdict.
        if (kind === "passing fault") results.push(await client.say(effort));
        const { body, effort: ran, dropped = [] } = results.at(-1).sends.at(-1);
        expect([updatesIn(body).slice(0, answered.length), ran, dropped, notices]).toEqual([
          answered,
          effort,
          [],
          [],
        ]);
        answered = updatesIn(body);
        sendCounts.push(...results.map(({ sends }) => sends.length));
      }
      const logged = () => lines.filter(({ session }) => session === key).map(({ sends }) => sends);
      await vi.waitFor(() => expect(logged().toSorted()).toEqual(sendCounts.toSorted()), { interval: 2 });
    }),
    { numRuns: Number(process.env.RUNS ?? 25) },
  );
});
