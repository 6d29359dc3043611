import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { createUpstream } from "../../src/hosts/proxy/upstream.ts";
import { listen } from "../fakes/server.ts";
import { request, user } from "../support/items.ts";
import { closing } from "../support/scratch.ts";
import { served } from "../support/serve.ts";

test("a reply's header keeps its bytes beyond ASCII", async () => {
  const { post, upstream } = await served();
  const value = 'attachment; filename="é日.txt"';
  upstream.intercept = (_, { socket }) =>
    socket.end(
      `HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\ncontent-disposition: ${value}\r\nx-name: ${value}\r\n\r\n{}`,
    );
  const bytes = Buffer.from(value).toString("latin1");
  for (const path of ["/v1/responses", "/v1/files/1/content"])
    expect(await post(request([user("hello")]), { path })).toMatchObject({
      text: "{}",
      headers: { "content-length": "2", "content-disposition": bytes, "x-name": bytes },
    });
});

test.each([
  ["HEAD", 200],
  ["GET", 304],
])("a %s answered with %i keeps its length, and has no body", async (method, status) => {
  const { post, upstream } = await served();
  upstream.intercept = (_, response) => response.writeHead(status, { "content-length": 10 }).end();
  expect(await post(undefined, { method, path: "/v1/models" })).toMatchObject({
    status,
    text: "",
    headers: { "content-length": "10" },
  });
});

/** A reply's body, which nobody reads until the upstream has long finished. */
async function readLate(answer) {
  const fake = closing(await listen((_, response) => answer(response)));
  const upstream = closing(createUpstream({ upstreamBaseURL: fake.url }));
  const { signal } = new AbortController();
  const sent = { method: "POST", path: "/", headers: {}, body: [], signal, uncompressed: true };
  const { body } = await upstream.send(sent);
  await sleep(100);
  let text = "";
  try {
    for await (const chunk of body) text += Buffer.from(chunk);
    return { text, cut: false };
  } catch {
    return { text, cut: true };
  }
}

test("what arrived before a cut is delivered to a reader that is behind", async () => {
  const answer = (response) => response.write("data: 1\n\n", () => response.socket.end());
  expect(await readLate(answer)).toEqual({ text: "data: 1\n\n", cut: true });
});

test.each([
  ["gzip", "is empty", "", { text: "", cut: false }],
  ["br", "is empty", "", { text: "", cut: false }],
  ["gzip", "lacks its checksum", gzipSync("hello").subarray(0, -8), { text: "hello", cut: false }],
  ["gzip", "is something else", "hello", { text: "", cut: true }],
])("a %s reply that %s is read as fetch reads it", async (encoding, _, bytes, expected) => {
  const answer = (response) => response.writeHead(200, { "content-encoding": encoding }).end(bytes);
  expect(await readLate(answer)).toEqual(expected);
});

/** Sends two requests on one connection, without waiting for the first reply. */
function pipelined(url) {
  const socket = connect(new URL(url).port, "127.0.0.1");
  onTestFinished(() => void socket.destroy());
  socket.write(["a", "b"].map((path) => `GET /v1/${path} HTTP/1.1\r\nhost: 127.0.0.1\r\n\r\n`).join(""));
  return socket;
}

test("a reply that breaks while it waits behind another cuts the connection", async () => {
  const { url, upstream } = await served();
  upstream.intercept = ({ path }, response) =>
    path === "/v1/a"
      ? setTimeout(() => response.end("first"), 200)
      : response.write("second", () => response.socket.end()) || true;
  let text = "";
  const socket = pipelined(url).on("data", (chunk) => (text += chunk));
  await vi.waitFor(() => expect(socket.closed).toBe(true), 5000);
  expect(text).toMatch(/first.*second\r\n$/s);
});

test("a client that leaves two requests on one connection does not hold up the shutdown", async () => {
  const { url, upstream, close } = await served();
  upstream.intercept = (_, response) => response.write("x") || true;
  const socket = pipelined(url);
  await once(socket, "data");
  socket.destroy();
  await expect(close()).resolves.toBeUndefined();
});
