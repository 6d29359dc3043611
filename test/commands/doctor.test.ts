import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { doctorCommand } from "../../src/commands/doctor/command.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { fakeOpenCode } from "../fakes/opencode.ts";
import { trap } from "../fakes/trap.ts";
import { ROOT } from "../hosts/programs.ts";
import { inProcess } from "../support/in-process.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

async function doctor({ options, version = "1.19.5", args = [], closed, envFile, config, intercept } = {}) {
  const home = scratch();
  const cwd = join(home, "project");
  mkdirSync(cwd);
  const [jev, upstream] = [closing(await fakeJev()), closing(await fakeOpenAI({ keys: ["upstream-dummy"] }))];
  const outside = closing(await trap(cwd, { "api.typesafe.ai": jev, "ai-gateway.vercel.sh": jev }));
  if (intercept) upstream.intercept = intercept;
  if (closed) await { jev, upstream }[closed].close();
  const given = {
    jevApiKey: jev.key,
    upstreamBaseURL: upstream.baseUrl,
    upstreamApiKey: "{env:KEY}",
    ...(closed === "jev" && { jevBaseUrl: jev.url }),
    ...options,
  };
  writeFileSync(
    join(cwd, "opencode.json"),
    `// Mine\n${JSON.stringify({ plugin: [[ROOT, given]], ...config?.(upstream) })}`,
  );
  writeFileSync(join(cwd, "tui.json"), JSON.stringify({ plugin: [ROOT] }));
  writeFileSync(join(cwd, "key"), `${jev.key}\r\n`);
  if (version) closing(await fakeOpenCode(home, version));
  if (envFile) writeFileSync(join(cwd, ".env"), `UPSTREAM_BASE_URL=${upstream.baseUrl}\n`);
  const result = await inProcess(doctorCommand, args, {
    cwd,
    env: { PATH: home, KEY: "upstream-dummy", ...outside.env },
  });
  expect(result.output).not.toContain("dummy");
  return result;
}

test("passes a working set-up and names its source", async () => {
  const { code, stdout } = await doctor();
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(
      /OpenCode 1\.19\.5[\s\S]*opencode\.json, then variables[\s\S]*answered in \d+ ms[\s\S]*does not strip effort updates/,
    ),
  ]);
});

test("without OpenCode, checks the file, and says what it could not check", async () => {
  const { code, stdout } = await doctor({ version: null, options: { jevApiKey: "{file:./key}" } });
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(
      /Only OpenCode can tell.*\n.*No opencode is on PATH.*\n +Not checked: [\s\S]*answered in \d+ ms[\s\S]*does not strip/,
    ),
  ]);
});

test("the installed command fails on a wrong setting", async () => {
  expect(await cli(["doctor", "--proxy"], { env: { JEV_FALLBACK: "maybe" } }).exited()).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^FAIL +Settings/),
  });
});

test("--proxy checks what serve would use", async () => {
  const { code, stdout } = await doctor({ args: ["--proxy"], envFile: true });
  expect([code, stdout]).toEqual([0, expect.stringMatching(/then \.env[\s\S]*is reachable/)]);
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
  ["an unreachable upstream", { closed: "upstream" }, /upstream .* cannot be reached.*\n +Fix: Start it/],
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
  ["a host that is too old", { version: "1.9.40" }, /1\.9\.40 is too old\. Run "opencode upgrade"/],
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
      expect(stdout).toContain("does not strip effort updates");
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
