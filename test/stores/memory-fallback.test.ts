import { expect, test } from "vitest";
import { createNotices } from "../../src/routing/notices.ts";
import { createMemoryStore } from "../../src/stores/memory.ts";
import { withMemoryFallback } from "../../src/stores/with-memory-fallback.ts";

const entry = (policy, effort) => ({
  hash: "a",
  policy,
  lineage: { base: "", updates: [{ at: 1, effort }] },
});

/** A cache before a store whose `methods` fail during `outage`. */
function cached(methods = ["add", "replace", "restore", "write"]) {
  const durable = createMemoryStore();
  const failing = { ...durable };
  const notices = [];
  const store = withMemoryFallback(
    () => failing,
    "the store",
    createNotices(({ message }) => notices.push(message)),
  );
  async function outage(during) {
    for (const method of methods) failing[method] = () => Promise.reject(new Error("full"));
    await during();
    Object.assign(failing, durable);
  }
  return { store, durable, outage, notices };
}

test.each([
  ["a correction", "replace", entry("p", "max"), [entry("p", "max")]],
  ["a decision under other settings", "add", entry("q", "max"), [entry("q", "max"), entry("p", "low")]],
])("%s that the store missed wins over what it holds, and is saved", async (_, method, missed, expected) => {
  const { store, durable, outage } = cached();
  await store.add([entry("p", "low")]);
  await outage(() => store[method]([missed]));
  expect((await store.find(["a"])).entries).toEqual(expected);
  expect(durable.find(["a"])).toEqual(expected);
});

test("once a correction is saved, another process's later one wins", async () => {
  const { store, durable, outage } = cached();
  await store.add([entry("p", "low")]);
  await outage(() => store.replace([entry("p", "max")]));
  await store.find(["a"]);
  await new Promise(setImmediate);
  durable.replace([entry("p", "high")]);
  expect((await store.find(["a"])).entries).toEqual([entry("p", "high")]);
});

test("a value that the store missed is read from memory, until a write of it succeeds", async () => {
  const { store, durable, outage } = cached();
  await store.write("key", 1);
  await outage(() => store.write("key", 2));
  expect(await store.read("key")).toBe(2);
  await store.write("key", 3);
  durable.write("key", 4);
  expect(await store.read("key")).toBe(4);
});

test("each trouble is told once, with what runs until it ends, and so is its end", async () => {
  const { store, outage, notices } = cached(["find", "write"]);
  const use = async () => [await store.find(["a"]), await store.write("key", 1)];
  await outage(() => use().then(use));
  await use().then(use);
  expect(notices).toEqual(
    [
      /cannot be read.*Until it can, each conversation stays at its present effort/,
      /cannot be saved.*Until it can.*routing goes on, but Claude's effort stays/,
      /read again/,
      /saved again/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});
