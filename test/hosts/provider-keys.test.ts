import { describe, expect, test } from "vitest";
import { closing } from "../support/scratch.ts";
import { versions } from "./programs.ts";
import { stage } from "./stage.ts";

// The keys are plain words, which the redactor masks only if it has been told of them.

const asking = (keys) => `why are ${keys.join(" and ")} refused`;
const masked = (keys) => asking(keys.map(() => "[redacted]"));
const seenBy = (jev) => jev.calls.map(({ state }) => state.user_request);

describe.each(versions("1.19.5", "2.2.5", "2.1.2"))(
  "in OpenCode %s, the classifier never gets",
  (version) => {
    test("the key of a disabled provider or model, wherever it is configured", async () => {
      const { host, box, jev, configure } = closing(await stage(version));
      const keys = ["blue-table", "green-list", "gray-queue", "light-stack", "black-heap"];
      const [global, inFile, inProject, inline, ofModel] = keys;
      const keyed = (apiKey) => ({ options: { apiKey } });
      const models = { small: { status: "deprecated", headers: { "x-api-key": ofModel } } };
      box.write(".config/opencode/groq.txt", `${inFile}\r\n`);
      box.write(
        "project/opencode.jsonc",
        `// Ours.\n${JSON.stringify({ provider: { xai: keyed(inProject) } })}`,
      );
      box.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ provider: { mistral: keyed(inline) } });
      configure(
        {},
        {
          disabled_providers: ["anthropic", "groq", "xai", "mistral"],
          provider: { anthropic: keyed(global), groq: keyed("{file:groq.txt}"), openai: { models } },
        },
      );
      await host.serve();
      await host.prompt(await host.session(), asking(keys));
      expect(seenBy(jev)).toEqual([masked(keys)]);
    });

    test("a key that was stored after the first prompt", async () => {
      const { host, jev } = closing(await stage(version));
      await host.serve();
      const id = await host.session();
      await host.prompt(id, "hello");
      const key = "white-tree";
      if (host.generation === 1) await host.login({ type: "api", key });
      else await host.api("POST", "/credential", { integrationID: "groq", value: { type: "key", key } });
      await host.prompt(id, asking([key]));
      expect(seenBy(jev)).toEqual(["hello", masked([key])]);
    });
  },
);

test("on OpenCode 2, keys are masked in a step that no prompt has started", async () => {
  const { host, jev, configure } = closing(await stage("2.2.5"));
  const keys = ["red-map"];
  configure({}, host.provider("anthropic", { apiKey: keys[0] }));
  await host.serve();
  const id = await host.session();
  await host.prompt(id, asking(keys));
  await host.serve();
  await host.api("POST", `/session/${id}/synthetic`, { text: "A background job has ended." });
  await host.idle(id);
  expect(seenBy(jev)).toEqual([masked(keys), masked(keys)]);
});
