import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { trap } from "../fakes/trap.ts";
import { ROOT } from "../hosts/programs.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

async function doctor({ options, version = "1.19.5", args = [], closed, envFile, config, intercept } = {}) {
  const cwd = scratch();
  const [jev, upstream] = [closing(await fakeJev()), closing(await fakeOpenAI({ keys: ["upstream-dummy"] }))];
  const outside = closing(await trap(cwd, { "api.typesafe.ai": jev, "ai-gateway.vercel.sh": jev }));
  if (intercept) upstream.intercept = intercept;
  if (closed) await { jev, upstream }[closed].close();
  const given = {
    jevApiKey: "{file:./key}",
    upstreamBaseURL: upstream.baseUrl,
    upstreamApiKey: "{env:KEY}",
    ...(closed === "jev" && { jevBaseUrl: jev.url }),
    ...options,
  };
  writeFileSync(
    join(cwd, "opencode.jsonc"),
    `// Mine\n${JSON.stringify({ plugin: [[ROOT, given]], ...config?.(upstream) })}`,
  );
  writeFileSync(join(cwd, "tui.json"), JSON.stringify({ plugin: [ROOT] }));
  writeFileSync(join(cwd, "key"), `${jev.key}\r\n`);
  writeFileSync(join(cwd, "opencode"), `#!/bin/sh\necho ${version}\n`, { mode: 0o755 });
  if (envFile) writeFileSync(join(cwd, ".env"), `UPSTREAM_BASE_URL=${upstream.baseUrl}\n`);
  const result = await cli(["doctor", ...args], {
    cwd,
    env: { PATH: cwd, KEY: "upstream-dummy", ...outside.env },
  }).exited();
  expect(result.output).not.toContain("dummy");
  return result;
}

test("passes a working set-up and names its source", async () => {
  const { code, stdout } = await doctor();
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(
      /OpenCode 1\.19\.5[\s\S]*opencode\.jsonc, then variables[\s\S]*answered in \d+ ms[\s\S]*passes effort updates on/,
    ),
  ]);
});

test("--proxy checks what serve would use", async () => {
  const { code, stdout } = await doctor({ args: ["--proxy"], envFile: true });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/then \.env[\s\S]*each client brings its own/)]);
});

test.each([
  [
    "a wrong classifier key",
    { options: { jevApiKey: "wrong-dummy" } },
    /rejected the Jev key\.\n +Fix: Set jevApiKey/,
  ],
  [
    "a gateway's key at TypeSafe",
    { options: { jevApiKey: "vck_dummy" } },
    /for another endpoint.*\n +Fix: .*ai-gateway\.vercel\.sh/,
  ],
  [
    "another key at the gateway",
    { options: { jevApiKey: "ts-dummy", jevBaseUrl: "https://ai-gateway.vercel.sh/typesafe" } },
    /for another endpoint.*\n +Fix: /,
  ],
  ["an unreachable upstream", { closed: "upstream" }, /upstream is unreachable.*\n +Fix: Start it/],
  ["an unreachable classifier", { closed: "jev" }, /classifier cannot be reached\.\n +Fix: [\s\S]*Upstream/],
  [
    "a firewall's own status",
    { intercept: (_, response) => response.writeHead(999).end("Request denied") },
    /is failing \(999\)\.\n +Fix: /,
  ],
  ["a wrong upstream key", { options: { upstreamApiKey: "wrong-dummy" } }, /rejected its key.*\n +Fix: /],
  [
    "an unwritable state folder",
    { options: { stateDir: "./key/state" } },
    /state folder .* is not writable.*\n +Fix: /,
  ],
  ["a host that is too old", { version: "1.9.40" }, /1\.9\.40 is too old\.\n +Fix: /],
  ["a wrong setting", { options: { fallback: "maybe" } }, /fallback must be one of.*\n +Fix: /],
])("names %s", async (_, setup, pattern) => {
  const { code, stdout } = await doctor(setup);
  expect([code, stdout, stdout.match(/^FAIL/gm)]).toEqual([1, expect.stringMatching(pattern), ["FAIL"]]);
});

describe.each(["jev-router", "openai"])(
  "with a model of %s behind the user's own openai block",
  (provider) => {
    const behind = (block) =>
      doctor({
        options: { route: true, upstreamBaseURL: undefined, upstreamApiKey: undefined },
        config: ({ baseUrl }) => ({
          model: `${provider}/gpt-6-sol`,
          provider: {
            openai: { options: { apiKey: "upstream-dummy", baseURL: baseUrl, ...block(baseUrl) } },
          },
        }),
      });

    test("shows no password that the address holds", async () => {
      const { stdout } = await behind((url) => ({ baseURL: url.replace("//", "//me:dummy@") }));
      expect(stdout).toContain("passes effort updates on");
    });

    test.each([
      [(url) => ({ baseURL: url.replace("http://", "") }), /baseURL of openai.* is not an http/],
      [
        (url) => ({ baseURL: url.replace("http://127.0.0.1", "localhost") }),
        /baseURL of openai.* is not an http/,
      ],
      [() => ({ headers: { "x-key": "dummy\nmore" } }), /FAIL +Upstream +The header "x-key"/],
    ])("names a wrong address or header, and not its value (%#)", async (block, pattern) => {
      expect(await behind(block)).toMatchObject({ code: 1, stdout: expect.stringMatching(pattern) });
    });
  },
);
