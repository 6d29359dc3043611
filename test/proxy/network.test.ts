import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import * as fc from "fast-check";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { proxyFor } from "../../src/hosts/proxy/network.ts";
import { startProxy } from "../../src/hosts/proxy/server.ts";
import { readProxySettings } from "../../src/settings/proxy.ts";
import { listen } from "../fakes/server.ts";
import { trap } from "../fakes/trap.ts";
import { closing, scratch } from "../support/scratch.ts";

afterEach(() => vi.unstubAllEnvs());

async function proxyWith(variables) {
  const settings = readProxySettings({ JEV_PORT: "0", JEV_STATE_DIR: scratch(), ...variables });
  const proxy = await startProxy(settings, { show() {} });
  onTestFinished(() => {
    proxy.cut();
    return proxy.close();
  });
  return proxy;
}

describe("NO_PROXY", () => {
  /** Makes no connection. */
  function exempts(list, host) {
    vi.stubEnv("HTTPS_PROXY", "127.0.0.1:1").stubEnv("NO_PROXY", list);
    return proxyFor(`https://${host}/v1`) === undefined;
  }

  test.each([
    [
      "api.corp.test",
      [
        "corp.test",
        ".corp.test",
        "*.corp.test",
        "*corp.test",
        ".api.corp.test",
        "a, API.corp.test",
        "a,*",
        "a corp.test:443",
      ],
      ["", ",", ".", "orp.test", "corp.test:1", "192.0.2.0/24"],
    ],
    [
      "192.0.2.7:8443",
      ["192.0.2.0/24", "192.0.2.7", "192.0.2.7:8443", "0.0.0.0/0"],
      ["192.0.2.8/29", "192.0.2.0/", "192.0.2.0/33", "2.7", "::/0"],
    ],
    [
      "[2001:db8::1]",
      ["2001:db8::/32", "2001:db8:0::1", "[2001:db8::1]", "[2001:db8::1]:443"],
      ["2001:db9::/32", "0.0.0.0/0"],
    ],
  ])("exempts %s by %j, and not by %j", (host, matching, others) => {
    expect([...matching, ...others].filter((list) => exempts(list, host))).toEqual(matching);
  });

  test("a range exempts just the addresses in it, and no other entry gets in the way", () => {
    const toNumber = (address) => address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
    const remote = fc.ipV4().filter((address) => !address.startsWith("127."));
    fc.assert(
      fc.property(
        remote,
        fc.ipV4(),
        fc.nat(32),
        fc.stringMatching(/^[a-f:/.[\]%-]*$/),
        (host, network, bits, noise) => {
          const block = (address) => Math.floor(toNumber(address) / 2 ** (32 - bits));
          expect(exempts(`${noise},${network}/${bits}`, host)).toBe(block(host) === block(network));
        },
      ),
    );
  });
});

test("an error from the outbound proxy names it, without its password", async () => {
  const { host } = new URL(closing(await trap(scratch())).url);
  vi.stubEnv("HTTPS_PROXY", `http://user:password@${host}`);
  const { url } = await proxyWith({
    UPSTREAM_BASE_URL: "https://api.corp.test/v1",
    UPSTREAM_AUTH: "forward",
  });
  const { error } = await (await fetch(`${url}/v1/models`)).json();
  expect(error.message).toContain(`https://api.corp.test cannot be reached through the proxy at ${host} (`);
});

describe.runIf("shouldUpgradeCallback" in createServer())("the WebSocket for voice", () => {
  async function voice(variables) {
    const upstream = closing(await listen(() => {}));
    const handshakes = [];
    const verifyClient = ({ req }, accept) => accept(!req.url.includes("refused"), 403, "No voice.");
    const sockets = new WebSocketServer({ server: upstream.server, verifyClient }).on(
      "connection",
      (socket, { url, headers }) => {
        handshakes.push([url, headers.authorization]);
        socket.send("hello");
        socket.on("message", (data) => socket.send(data));
      },
    );
    const proxy = await proxyWith({ UPSTREAM_BASE_URL: `${upstream.url}/base`, ...variables });
    const open = (path, headers) => new WebSocket(proxy.url + path, { headers }).on("error", () => {});
    async function refusal(path, headers) {
      const [, reply] = await once(open(path, headers), "unexpected-response");
      return `${reply.statusCode} ${await text(reply)}`;
    }
    return { proxy, upstream, sockets, handshakes, open, refusal };
  }

  test("carries messages both ways with the upstream's key, until either side leaves or the proxy cuts it", async () => {
    const { proxy, sockets, handshakes, open } = await voice({
      JEV_PROXY_TOKEN: "token",
      UPSTREAM_AUTH: "bearer",
      UPSTREAM_API_KEY: "key",
    });
    for (const end of [(near) => near.terminate(), (_, far) => far.terminate(), proxy.cut]) {
      const near = open("/token/v1/realtime?model=m");
      expect(String((await once(near, "message"))[0])).toBe("hello");
      const sound = Buffer.alloc(300_000, 0xff);
      near.send(sound);
      expect(sound.equals((await once(near, "message"))[0])).toBe(true);
      const [far] = sockets.clients;
      end(near, far);
      await Promise.all([once(near, "close"), once(far, "close")]);
    }
    expect(handshakes).toEqual(Array(3).fill(["/base/realtime?model=m", "Bearer key"]));
  });

  test("is guarded like any request, and no other WebSocket is relayed", async () => {
    const { refusal, handshakes } = await voice({ JEV_PROXY_TOKEN: "token" });
    expect(await refusal("/v1/realtime")).toMatch(/^401 .*unauthorized/);
    expect(await refusal("/token/v1/realtime", { origin: "https://page.example" })).toMatch(/^403 /);
    expect(await refusal("/token/v1/responses")).toMatch(/^426 /);
    expect(handshakes).toEqual([]);
  });

  test("passes on the upstream's refusal, and says if it cannot be reached", async () => {
    const { refusal, upstream } = await voice();
    expect(await refusal("/v1/live/refused")).toBe("403 No voice.");
    await upstream.close();
    expect(await refusal("/v1/live")).toMatch(/^502 .*upstream_unavailable/);
  });
});
