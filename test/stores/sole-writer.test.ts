import { setImmediate } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { createNotices } from "../../src/routing/notices.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { withMemoryFallback } from "../../src/stores/with-memory-fallback.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { bareRouter } from "../support/bare-router.ts";
import { assistant, request, toolRound, user } from "../support/items.ts";

const entry = (hash, effort, permanent) => ({
  hash,
  policy: "p",
  lineage: { base: "", updates: [{ at: 1, effort }] },
  permanent,
});

function soleWriter(changes = {}) {
  const durable = createMemoryStore();
  const notices = [];
  const store = withMemoryFallback(
    () => ({ ...durable, close() {}, ...changes }),
    "the store",
    createNotices(({ message }) => notices.push(message)),
    { soleWriter: true },
  );
  const saved = (hash) => durable.find([hash])[0]?.lineage.updates[0].effort;
  return { store, saved, notices };
}

test("a record is saved once its request is on the way, and a permanent one before", async () => {
  const { store, saved } = soleWriter();
  await store.add([entry("a", "low")]);
  expect(saved("a")).toBeUndefined();
  await setImmediate();
  expect(saved("a")).toBe("low");
  await store.add([entry("b", "max", true)]);
  expect(saved("b")).toBe("max");
});

test("the first of two duplicates still wins", async () => {
  const { store, saved } = soleWriter();
  const results = await Promise.all([store.add([entry("a", "low")]), store.add([entry("a", "max")])]);
  await setImmediate();
  expect([...results.map(({ updates }) => updates[0].effort), saved("a")]).toEqual(["low", "low", "low"]);
});

test("a correction is not overwritten by the record that it corrects", async () => {
  const { store, saved } = soleWriter();
  await store.add([entry("a", "low")]);
  await store.replace([entry("a", "max")]);
  await setImmediate();
  expect(saved("a")).toBe("max");
});

test.each([
  ["another record", (store) => store.add([entry("b", "max")])],
  ["a read", (store) => store.find(["other"])],
  ["closing", (store) => store.close()],
])("a record that is waiting is saved before %s", async (_, next) => {
  const { store, saved } = soleWriter();
  await store.add([entry("a", "low")]);
  await next(store);
  expect(saved("a")).toBe("low");
});

test("a record that cannot be saved stays in memory, and the user is told", async () => {
  const { store, notices } = soleWriter({ replace: () => Promise.reject(new Error("full")) });
  await store.add([entry("a", "low")]);
  await setImmediate();
  expect(notices).toEqual([expect.stringContaining("cannot be saved")]);
  expect((await store.find(["a"])).entries).toEqual([entry("a", "low")]);
});

test("only a step that follows this process's own last request, within a turn, is spared the read", async () => {
  const durable = createMemoryStore();
  const find = vi.spyOn(durable, "find");
  const [here, elsewhere] = ["low", "max"].map((choice) =>
    bareRouter({
      answer: () => ({ choice }),
      options: { predict: false },
      open: () => durable,
      soleWriter: true,
    }),
  );
  const history = [];
  async function step({ route }, ...added) {
    history.push(...added);
    find.mockClear();
    const { edit } = await route(createResponsesWire().read(Buffer.from(JSON.stringify(request(history)))));
    await setImmediate();
    return [find.mock.calls.length, ...edit.updates.map(({ effort }) => effort)];
  }
  expect(await step(here, user("one"))).toEqual([1, "low"]);
  expect(await step(here, ...toolRound(1))).toEqual([0, "low"]);
  expect(await step(elsewhere, ...toolRound(2))).toEqual([1, "low", "max"]);
  expect(await step(here, ...toolRound(3))).toEqual([1, "low", "max", "low"]);
  expect(await step(here, assistant("Done."), user("two"))).toEqual([1, "low", "max", "low"]);
});
