import { expect, onTestFinished, test, vi } from "vitest";
import { tagHeaders, wrapFetch } from "../../src/hosts/opencode/v1/wrapper.ts";

test("the global fetch is wrapped once for all projects, and only tagged requests are touched", async () => {
  const original = vi.fn(async () => "original");
  vi.stubGlobal("fetch", original);
  onTestFinished(() => vi.unstubAllGlobals());
  const stopOne = wrapFetch("one", async () => "one");
  const wrapper = globalThis.fetch;
  wrapFetch("two", async ({ init }) => [...init.headers.keys()]);
  const tagged = (instance) => fetch("/", { headers: { ...tagHeaders({ instance }), other: "1" } });

  const plain = { headers: { other: "1" } };
  expect([await fetch("/", plain), await tagged("one"), await tagged("two")]).toEqual([
    "original",
    "one",
    ["other"],
  ]);
  expect(original.mock.calls[0][1]).toBe(plain);
  await fetch(new Request("http://127.0.0.1/", { headers: tagHeaders({ instance: "one" }) }));
  expect([...original.mock.calls.pop()[0].headers]).toEqual([]);
  stopOne();
  expect([globalThis.fetch, await tagged("one")]).toEqual([wrapper, "original"]);
  expect([...original.mock.calls[1][1].headers.keys()]).toEqual(["other"]);
});
