import { expect, test, vi } from "vitest";
import { fakeOpenRouter } from "../fakes/openrouter.ts";
import { trap } from "../fakes/trap.ts";
import { closing, scratch } from "../support/scratch.ts";
import { served } from "../support/serve.ts";

const body = JSON.stringify({ model: "openai/gpt-6-astra", messages: [{ role: "user", content: "hi" }] });
const chat = (key) => ({ path: "/v1/chat/completions", headers: { authorization: `Bearer ${key}` } });

test("in front of OpenRouter, Chat Completions is routed and a thread's messages are not", async () => {
  const upstream = closing(await fakeOpenRouter());
  const outside = closing(await trap(scratch(), { "openrouter.ai": upstream }));
  const remote = { UPSTREAM_BASE_URL: "https://openrouter.ai/api/v1", UPSTREAM_AUTH: "forward" };
  const proxy = await served({ ...outside.env, ...remote }, upstream);

  const thread = await proxy.post("not JSON", { ...chat("dummy"), path: "/v1/threads/thread_1/messages" });
  expect([thread.sent.path, thread.sent.raw.toString()]).toEqual([
    "/api/v1/threads/thread_1/messages",
    "not JSON",
  ]);
  expect(await proxy.post(body, chat("dummy"))).toMatchObject({
    status: 200,
    sent: { path: "/api/v1/chat/completions", effort: "high", headers: { authorization: "Bearer dummy" } },
  });
  await vi.waitFor(() =>
    expect(proxy.decisions()).toMatchObject([{ model: "gpt-6-astra", effort: "high", output_tokens: 30 }]),
  );
});

test("in front of another upstream, Chat Completions passes untouched and unlogged, unless the key is OpenRouter's", async () => {
  const proxy = await served({}, closing(await fakeOpenRouter()));
  for (const text of [body, "{"])
    expect((await proxy.post(text, chat("dummy"))).sent.raw.toString()).toBe(text);
  expect((await proxy.post(body, chat("sk-or-dummy"))).sent.effort).toBe("high");
  await vi.waitFor(() => expect(proxy.decisions()).toMatchObject([{ effort: "high" }]));
  expect(proxy.jev.calls).toHaveLength(1);
});
