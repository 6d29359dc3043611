import { randomUUID } from "node:crypto";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { UNMASKED } from "../../src/redaction/unmasked.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createNotices } from "../../src/routing/notices.ts";
import { createRouter } from "../../src/routing/router.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { createRecords } from "../../src/stores/with-memory-fallback.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { effortOf, isUpdate, validationError } from "../fakes/openai-rules.ts";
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
    pin: fc.option(effort, { nil: undefined, freq: 2 }).map((pin) => (pin === "max" ? pin : undefined)),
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

test("invariants 1 and 2 hold over random histories", async () => {
  const folder = scratch();
  await fc.assert(
    fc.asyncProperty(moves, effort, fc.constantFrom(",", " ,\n  "), async (steps, stated, comma) => {
      const path = join(folder, `${randomUUID()}.db`);
      let verdicts = [];
      const judge = {
        name: "jev",
        id: "jev",
        ask: async () => ({ answer: { choice: verdicts.pop(), confidence: 1 } }),
      };
      const boot = () => {
        const records = createRecords(
          () => openSqliteStore(path),
          path,
          createNotices(({ message }) => expect.fail(message)),
        );
        const deciders = { controls: readSettings({}, {}), judge, gather: createGather(UNMASKED) };
        return { records, router: createRouter(deciders, records), wire: createResponsesWire() };
      };
      const text = (input, effort) =>
        `{"model":"gpt-6-astra", "input":[${input.map((item) => JSON.stringify(item)).join(comma)}],` +
        `"tools":[{"maximum":9223372036854775807,"x":1.0e2,"y":"\\u00e9"}],"reasoning":{ "effort":"${effort}","summary":"auto"}}`;

      let process = boot();

      const sent = [];
      const outgoing = [];
      let history = [{ role: "developer", content: "rules" }, user("first")];
      for (const [n, step] of [{ move: "retry", pick: 0, verdict: "high" }, ...steps].entries()) {
        history = next(history, sent, step, n);
        sent.push(history);
        if (step.move === "restart") {
          await process.records.close();
          process = boot();
        }
        verdicts = ["low", step.verdict];
        // Only the plugin has variants, and its host states no effort of its own besides them.
        const call = {
          signal: new AbortController().signal,
          pin: stated === "medium" ? step.pin : undefined,
        };
        const route = () => process.router(process.wire.read(Buffer.from(text(history, stated))), call);
        if (step.move === "twice") history = sent[n] = [...history, ...toolRound(n)];
        const routed = await Promise.all(step.move === "twice" ? [route(), route()] : [route()]);

        const raw = Buffer.concat(routed[0].body.pieces).toString();
        expect(Buffer.concat(routed.at(-1).body.pieces).toString()).toBe(raw);
        const body = JSON.parse(raw);
        expect(raw.replace(new RegExp(`${OURS},|,${OURS}(?=])`, "g"), "")).toBe(
          text(history, body.reasoning.effort),
        );
        expect(validationError(body)).toBeUndefined();
        expect(routed[0].effort).toBe(effortOf(body));
        if (routed[0].source === "jev") expect(routed[0].effort).toBe(step.verdict);
        outgoing.push({ body });
      }
      await process.records.close();
      expectPrefixIntact(outgoing, (item) => isUpdate(item) && !item.id);
    }),
  );
});
