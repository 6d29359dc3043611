import assert from "node:assert/strict";
import { setTimeout as settle } from "node:timers/promises";
import { createCache } from "./cache.mjs";

function rig(limit) {
  const loads = [];
  const cache = createCache(
    (key) => new Promise((resolve, reject) => loads.push({ key, resolve, reject })),
    limit,
  );
  async function started(keys) {
    await settle(5);
    assert.equal(loads.map(({ key }) => key).join(""), keys);
  }
  return { cache, loads, started };
}

{
  const { cache, loads, started } = rig(1);
  const all = Promise.allSettled([..."aabc"].map((key) => cache.get(key)));
  await started("a");
  cache.invalidate("b");
  cache.invalidate("a");
  loads[0].resolve("stale");
  await started("ab");
  loads[1].resolve(undefined);
  await started("abc");
  loads[2].reject("broken");
  await started("abca");
  loads[3].resolve("fresh");
  assert.deepEqual(
    (await all).map((each) => each.value ?? each.reason),
    ["fresh", "fresh", undefined, "broken"],
  );
  assert.equal(await cache.get("b"), undefined);
  cache.get("c");
  await started("abcac");
}
{
  const { cache, loads, started } = rig(3);
  const early = cache.get("a");
  await started("a");
  cache.invalidate("a");
  const late = cache.get("a");
  await started("a");
  loads[0].reject("stale");
  await started("aa");
  loads[1].resolve(1);
  assert.deepEqual([await early, await late], [1, 1]);
  cache.invalidate("a");
  cache.get("a");
  await started("aaa");
}
{
  const cache = createCache((key) => JSON.parse(key), 1);
  await assert.rejects(cache.get("{"), SyntaxError);
  assert.equal(await cache.get("2"), 2);
}
