import { describe, expect, test } from "vitest";
import { createEndpoints } from "../../src/wires/registry.ts";
import { BASE, claude } from "../support/claude.ts";
import { request, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const endpointAt = createEndpoints();
const MODELS = "projects/p/locations/global/publishers/anthropic/models";
const SIGNATURE = "AWS4-HMAC-SHA256 Credential=dummy, SignedHeaders=host, Signature=0";
const messages = [{ role: "user", content: "low" }];

test.each([
  ["openrouter.ai", {}, true],
  ["eu.openrouter.ai", { provider: "mine" }, true],
  ["gateway.test", { credential: "Bearer sk-or-dummy" }, true],
  ["gateway.test", { credential: "sk-or-dummy" }, true],
  ["gateway.test", { provider: "openrouter" }, true],
  ["gateway.test", { provider: "openai", credential: "Bearer sk-dummy" }, false],
  ["notopenrouter.ai", {}, false],
  ["openrouter.ai.test", {}, false],
  ["api.openai.com", { provider: "openrouter" }, false],
])("Chat Completions at %s with %j is a wire: %s", (host, hints, found) => {
  expect(endpointAt(new URL(`https://${host}/v1/chat/completions`), hints) !== undefined).toBe(found);
});

test.each([
  ["responses/?api-version=1", { basePath: "/v1", ownPath: "/responses/", countsTokens: false }],
  ["messages/count_tokens", { basePath: "/v1", countsTokens: true }],
  [`${MODELS}/claude-opus-5@default:streamRawPredict`, { modelInPath: "claude-opus-5@default" }],
  [`${MODELS}/mine%40default:rawPredict`, { basePath: `/v1/${MODELS}`, modelInPath: "mine@default" }],
  [`${MODELS}/100%:rawPredict`, { modelInPath: "100%" }],
  [
    `${MODELS}/count-tokens:rawPredict`,
    { basePath: `/v1/${MODELS}`, countsTokens: true, modelInPath: undefined },
  ],
  ["claude-opus-5:streamRawPredict", { basePath: "/v1", modelInPath: "claude-opus-5" }],
])("the endpoint at %s", (path, expected) => {
  const url = new URL(`https://gateway.test/v1/${path}`);
  expect([endpointAt(url), endpointAt(url, { credential: SIGNATURE })]).toMatchObject([expected, undefined]);
});

test.each(["publishers/mistralai/models/large:rawPredict", "endpoints/1:rawPredict", "responses/compact"])(
  "there is none at %s",
  (path) => expect(endpointAt(new URL(`https://gateway.test/v1/${path}`))).toBeUndefined(),
);

test("a signed request passes untouched and unlogged, even beside a key", async () => {
  const { send, lines, jev } = await claude();
  const body = JSON.stringify({ ...BASE, messages });
  const { sent } = await send(body, { headers: { authorization: SIGNATURE } });
  expect([sent.raw.toString(), lines, jev.calls]).toEqual([body, [], []]);
});

describe("a model that the host knows by another name", () => {
  test.each([
    ["responses", request([user("hi")], { model: "gpt-6-prod" }), undefined, "gpt-6-prod", "high user"],
    ["messages", { model: "my-alias", messages }, "claude-opus-5-5", "claude-opus-5-5", "user high"],
    [
      "chat/completions",
      { model: "~anthropic/claude-opus-latest", messages },
      "claude-opus-5.5",
      "claude-opus-5-5",
      "user high",
    ],
    [
      "chat/completions",
      { model: "~openai/gpt-sol-latest", messages },
      "gpt-6-sol",
      "gpt-6-sol",
      "high user",
    ],
  ])("is routed on %s, and keeps its name there", async (route, body, knownAs, model, layout) => {
    const { send } = await rig({}, route);
    expect(await send(body, { knownAs })).toMatchObject({
      layout,
      line: { model },
      sent: { body: { model: body.model } },
    });
  });

  test.each([
    ["responses", "prod", "gpt-6-sol", "step"],
    ["responses", "prod", undefined, "unroutable"],
    ["responses", "prod", "claude-opus-5-5", "unroutable"],
    ["responses", "claude-opus-5-5", "gpt-6-sol", "unroutable"],
    ["messages", "prod", "gpt-6-sol", "unroutable"],
    ["messages", "gpt-6-sol", "claude-opus-5-5", "unroutable"],
  ])("on %s, %s known as %s is %s", (path, model, knownAs, kind) => {
    const { wire } = endpointAt(new URL(`https://gateway.test/${path}`));
    const body = Buffer.from(JSON.stringify({ model, messages, input: messages }));
    expect(wire.read(body, { knownAs }).purpose.kind).toBe(kind);
  });
});

describe("Claude on Vertex", () => {
  const version = { anthropic_version: "vertex-2023-10-16" };
  const call = { path: `${MODELS}/claude-opus-5-5@default:streamRawPredict`, viaGateway: true };

  /** Checks Vertex's own form, and hands the request on to the Messages API. */
  async function vertex(edit = (each) => each) {
    const r = await claude();
    r.upstream.gateway = (sent, response) => {
      const counts = sent.path.includes("count-tokens");
      if (!counts && (sent.body.model || !sent.body.anthropic_version))
        return response.writeHead(400).end("{}");
      sent.path = counts ? "/v1/messages/count_tokens" : "/v1/messages";
      sent.body = { model: "claude-opus-5-5", ...sent.body, messages: edit(sent.body.messages) };
    };
    return r;
  }

  test("is routed with no model in the body, and its tokens are counted with the updates", async () => {
    const { user, send, upstream, notices } = await vertex();
    const rest = { ...version, model: undefined };
    await user.say("low", [], rest, call);
    const { layout, line, sent } = await user.say("max", [], rest, call);
    expect([layout, line.model, notices]).toEqual(["user low assistant user max", "claude-opus-5-5", []]);
    expect([sent.raw.includes('"model"'), upstream.checks[0].error]).toEqual([false, "Invalid effort level"]);

    const history = { ...BASE, ...version, messages: [...user.messages, user.reply] };
    const counted = await send(history, { path: `${MODELS}/count-tokens:rawPredict` });
    expect([counted.status, counted.sent.body.messages.length]).toEqual([200, 6]);
  });

  test("is checked for stripped updates", async () => {
    const { send } = await vertex((all) => all.filter(({ role }) => role !== "system"));
    expect((await send({ ...version, messages }, call)).line.reason).toBe("updates_stripped");
  });
});
