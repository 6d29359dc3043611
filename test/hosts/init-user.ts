import { globSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fakeAnthropic } from "../fakes/anthropic.ts";
import { fakeJev } from "../fakes/jev.ts";
import { fakeOpenAI } from "../fakes/openai.ts";
import { fakeOpenRouter } from "../fakes/openrouter.ts";
import { CLI } from "../support/serve.ts";
import { opencode1 } from "./opencode-1.ts";
import { opencode2 } from "./opencode-2.ts";
import { sandbox } from "./sandbox.ts";

export const GLOBAL = ".config/opencode";
export const CHATGPT = {
  type: "oauth",
  access: "chatgpt-dummy-token",
  refresh: "dummy",
  expires: 4e12,
  accountId: "dummy-account",
};

/** Someone with real OpenCode on PATH and a Jev key, who has no configuration yet. */
export async function user(version) {
  const [jev, gpt, claude, chat] = await Promise.all([
    fakeJev({ choose: (_, labels) => labels.at(-1) }),
    fakeOpenAI(),
    fakeAnthropic(),
    fakeOpenRouter(),
  ]);
  const box = await sandbox({
    hosts: {
      "api.typesafe.ai": jev,
      "api.openai.com": gpt,
      "chatgpt.com": gpt,
      "api.anthropic.com": claude,
      "openrouter.ai": chat,
    },
  });
  const host = (version.startsWith("1.") ? opencode1 : opencode2)(box, version);
  symlinkSync(host.binary, join(box.home, "bin/opencode"));
  Object.assign(box.env, {
    JEV_API_KEY: jev.key,
    AWS_EC2_METADATA_DISABLED: "true",
    METADATA_SERVER_DETECTION: "none",
  });
  const loaded = join(box.home, "loaded");

  return {
    box,
    host,
    gpt,
    claude,
    chat,
    command: (...args) => box.start(process.execPath, [CLI, ...args]).exited(),
    /** The folder of another plugin, which leaves a mark each time that it loads. */
    plugin(name) {
      const mark = `async () => (fs.writeFileSync(${JSON.stringify(join(loaded, name))}, ""), {})`;
      const source = `import fs from "node:fs"; const mark = ${mark};
        export default { id: "${name}", server: mark, setup: async () => void (await mark()) };`;
      box.write(`${name}/server.js`, source);
      box.write(`${name}/package.json`, { name, type: "module", exports: { "./server": "./server.js" } });
      mkdirSync(loaded, { recursive: true });
      return join(box.home, name);
    },
    /** Sends one prompt, and tells what became of it. */
    async prompt() {
      rmSync(loaded, { recursive: true, force: true });
      mkdirSync(loaded);
      for (const fake of [gpt, claude, chat]) fake.requests.length = 0;
      const earlier = box.log().length;
      const { output } = await host.run(["--title", "Test", "hello"]);
      const [step] = [gpt, claude, chat].flatMap(({ requests }) =>
        requests.filter(({ body }) => body?.tools),
      );
      if (!step || !output.includes("Done.")) throw new Error(`The prompt did not run:\n${output}`);
      const { headers, body, effort } = step;
      return {
        ran: {
          model: body.model,
          address: headers.host,
          // SigV4 follows the key's id with a date and a signature.
          key:
            headers["x-api-key"] ?? headers["api-key"] ?? headers.authorization?.replace(/\/\d{8}\/.*/, ""),
          plugins: readdirSync(loaded),
        },
        effort,
        logged: box
          .log()
          .slice(earlier)
          .find(({ kind }) => kind === "step"),
      };
    },
    /** The bytes of every file of the user's configuration and project. */
    files() {
      const patterns = [`${GLOBAL}/**/*`, `${GLOBAL}/.*`, "project/**/*", "project/.opencode/**/*", "*.json"];
      const names = globSync(patterns, { cwd: box.home }).filter((name) =>
        statSync(join(box.home, name)).isFile(),
      );
      return Object.fromEntries(names.map((name) => [name, readFileSync(join(box.home, name), "latin1")]));
    },
    async close() {
      await box.close();
      await Promise.all([jev, gpt, claude, chat].map((fake) => fake.close()));
    },
  };
}
