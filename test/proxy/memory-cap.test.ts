import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createGzip, createZstdCompress } from "node:zlib";
import { expect, test } from "vitest";
import { request, user } from "../support/items.ts";
import { spawned } from "../support/serve.ts";

const MEGABYTE = Buffer.alloc(1 << 20, "x");
const megabytes = (count) => Readable.from(Array(count).fill(MEGABYTE));

test.runIf(process.platform === "linux")(
  "under a cap of 512 MB, floods are refused or relayed, and the next request is served",
  async () => {
    // The heap that Node gives itself in a container of that size. The kernel's high-water mark covers the rest.
    const proxy = await spawned({}, { nodeArgs: ["--max-old-space-size=256"] });
    const { post, open, upstream } = proxy;
    const hello = request([user("hello")]);
    const bomb = async (encoding, compress) => [
      await buffer(megabytes(700).pipe(compress)),
      { "content-encoding": encoding },
    ];

    const floods = [
      [megabytes(700), { connection: "keep-alive" }, "request_too_large"],
      [...(await bomb("gzip", createGzip({ level: 1 }))), "request_too_large"],
      [...(await bomb("zstd", createZstdCompress())), "request_too_large"],
      [`{"model":"gpt-6-astra","input":[${"[".repeat(60 << 20)}`, {}, "nesting_too_deep"],
      [`{"model":"gpt-6-astra","input":[${"{},".repeat(20 << 20)}{}]}`, {}, "too_many_values"],
      [`{"model":"gpt-6-astra","tools":[${"{},".repeat(20 << 20)}{}]}`, {}, "too_many_values"],
      [`{${'"a":1,'.repeat(10 << 20)}"model":"gpt-6-astra"}`, {}, "too_many_values"],
    ];
    for (const [body, headers, code] of floods) {
      expect((await post(body, { headers })).code).toBe(code);
      expect((await post(hello)).status).toBe(200);
    }

    upstream.intercept = async (_, response) => {
      response.writeHead(200).write("data: ");
      for await (const chunk of megabytes(700)) if (!response.write(chunk)) await once(response, "drain");
      return response.end();
    };
    expect(await (await open(hello)).reduce((sum, chunk) => sum + chunk.length, 0)).toBe(
      6 + 700 * MEGABYTE.length,
    );
    upstream.intercept = undefined;
    expect((await post(hello)).status).toBe(200);
    const status = readFileSync(`/proc/${proxy.process.child.pid}/status`, "utf8");
    expect(Number(/VmHWM:\s+(\d+)/.exec(status)[1]) * 1024).toBeLessThan(512e6);
  },
);
