import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { effortOf, isUpdate, validationError } from "../fakes/openai-rules.ts";
import { bareRouter } from "../support/bare-router.ts";
import { assistant, toolRound, user } from "../support/items.ts";
import { expectPrefixIntact } from "../support/prefix.ts";
import { scratch } from "../support/scratch.ts";

const effort = fc.constantFrom("low", "medium", "high", "max");
const MOVES = [
  "tool",
  "tool",
  "turn",
  "steer",
  "edit",
  "undo",
  "return",
  "retry",
  "twice",
  "restart",
  "caller",
  "odd",
];
const moves = fc.array(
  fc.record({
    move: fc.constantFrom(...MOVES),
    pick: fc.nat(1000),
    verdict: effort,
    intent: fc.constantFrom("route", "route", "route", "pin", "not_routed"),
  }),
  { maxLength: 30, size: "max" },
);

/** The history that a client sends next. */
function next(history, sent, { move, pick, verdict }, n) {
  const at = pick % history.length;
  const prompts = history.flatMap((item, index) => (item.role === "user" ? [index] : []));
  const prompt = prompts[pick % prompts.length];
  const own = {
    type: "configuration_update",
    id: `own_${n}`,
    ...(pick % 3 ? { reasoning: { effort: verdict } } : { text: {} }),
  };
  switch (move) {
    case "tool":
      return [...history, ...toolRound(n, `"é😀\\ ${n}`)];
    case "turn":
      return [...history, assistant(`answer ${n}`), user(`prompt ${n}`)];
    case "steer":
      return [...history, user(`steer ${n}`), ...(pick % 2 ? [user("and this")] : [])];
    case "edit":
      return history.with(at, { ...history[at], edited: n });
    case "undo":
      return [...history.slice(0, prompt), pick % 2 ? history[prompt] : user(`instead ${n}`)];
    case "return":
      return sent[pick % sent.length];
    case "caller":
      return [
        ...history,
        ...(pick % 2 && !isUpdate(history.at(-1)) ? [own, user(`${n}`)] : [user(`${n}`), own]),
      ];
    case "odd":
      return [
        ...history,
        assistant(`${n}`),
        user(`${n}`),
        { type: "from_the_future", nested: [{ input: "]" }] },
      ];
    default:
      return history;
  }
}

const OURS = /\{"type":"configuration_update","reasoning":\{"effort":"\w+"\}\}/.source;

const OPENING = [{ role: "developer", content: "rules" }, user("first")];

test("invariants 1, 2 and 6 hold over random histories, intents and settings", async () => {
  const folder = scratch();
  const spelling = fc.record({
    stated: effort,
    comma: fc.constantFrom(",", " ,\n  "),
    baseEffort: fc.option(effort, { nil: undefined, freq: 2 }),
    shadow: fc.constantFrom(false, false, true),
    conversationId: fc.constantFrom("ses_1", undefined),
  });
  await fc.assert(
    fc.asyncProperty(
      moves,
      spelling,
      async (steps, { stated, comma, baseEffort, shadow, conversationId }) => {
        const path = join(folder, `${randomUUID()}.db`);
        let verdicts = [];
        const boot = () => ({
          wire: createResponsesWire(),
          ...bareRouter({
            answer: () => ({ choice: verdicts.pop(), confidence: 1 }),
            options: { shadow, baseEffort, predict: false },
            open: () => openSqliteStore(path),
            show: ({ message }) => expect.fail(message),
          }),
        });
        const text = (input, effort) =>
          `{"model":"gpt-6-astra", "input":[${input.map((item) => JSON.stringify(item)).join(comma)}],` +
          `"tools":[{"maximum":9223372036854775807,"x":1.0e2,"y":"\\u00e9"}],"reasoning":{ "effort":"${effort}","summary":"auto"}}`;

        let process = boot();
        async function send(input, call) {
          const raw = text(input, stated);
          const conversation = process.wire.read(Buffer.from(raw));
          const step = await process.route(conversation, { conversationId, ...call });
          const out = step?.edit ? Buffer.concat(conversation.write(step.edit).pieces).toString() : raw;
          const body = JSON.parse(out);
          expect(out.replace(new RegExp(`${OURS},|,${OURS}(?=])`, "g"), "")).toBe(
            text(input, body.reasoning.effort),
          );
          expect(validationError(body)).toBeUndefined();
          if (step) expect(step.facts.effort).toBe(effortOf(body));
          return { out, body, facts: step?.facts, untouched: out === raw };
        }

        const sent = [];
        const outgoing = [];
        let edited = false;
        let history = OPENING;
        for (const [n, step] of [
          { move: "retry", pick: 0, verdict: "high", intent: "route" },
          ...steps,
        ].entries()) {
          history = next(history, sent, step, n);
          if (step.move === "twice") history = [...history, ...toolRound(n)];
          sent.push(history);
          if (step.move === "restart") {
            await process.close();
            shadow = step.pick % 4 === 0;
            process = boot();
          }
          verdicts = ["low", step.verdict];
          const intent =
            step.intent === "pin" ? { kind: "pin", effort: step.verdict } : { kind: step.intent };
          const results = await Promise.all(
            Array.from({ length: step.move === "twice" ? 2 : 1 }, () => send(history, { intent })),
          );
          const [{ out, body, facts, untouched }] = results;

          expect(results.at(-1).out).toBe(out);
          if (facts?.source === "classifier") expect(facts.effort).toBe(step.verdict);
          // Only an update of the caller's, in the one place that is left, can keep a pin from running.
          if (step.intent === "pin" && !isUpdate(history.at(-1))) expect(facts.effort).toBe(step.verdict);
          if (shadow && !edited && step.intent !== "pin" && !history.some(isUpdate))
            expect(untouched).toBe(true);
          edited ||= !untouched;
          // A request that is left alone has nothing in common with the routed ones but the client's own prefix.
          if (facts) outgoing.push({ body });

          // Others, who open alike, come and go: one is routed, one has not opted in, and one asks for a title.
          verdicts = ["max"];
          const theirs = [...OPENING, assistant(`another answer ${n}`), user("more")];
          if (step.pick % 3 === 0) await send(OPENING, { conversationId: `routed ${n}` });
          for (const input of [OPENING, theirs]) {
            const bystander = await send(input, {
              conversationId: `bystander ${n}`,
              intent: { kind: "not_routed" },
            });
            expect([bystander.untouched, bystander.facts]).toEqual([true, undefined]);
          }
          expect((await send([user("a title")], { intent: { kind: "side" } })).untouched).toBe(true);
          if (step.pick % 5 === 0) {
            const summary = await send([...history, assistant("…"), user("summarise")], {
              intent: { kind: "side" },
            });
            if (facts) expectPrefixIntact([{ body }, summary], (item) => isUpdate(item) && !item.id);
          }
        }
        await process.close();
        expectPrefixIntact(outgoing, (item) => isUpdate(item) && !item.id);
      },
    ),
    { numRuns: Number(process.env.RUNS ?? 120) },
  );
});
