import {
  chmodSync,
  globSync,
  linkSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { initCommand } from "../../src/commands/init/command.ts";
import { fakeOpenCode } from "../fakes/opencode.ts";
import { ROOT } from "../hosts/programs.ts";
import { inProcess } from "../support/in-process.ts";
import { closing, scratch } from "../support/scratch.ts";
import { cli } from "../support/serve.ts";

const COMMENTED =
  '\ufeff// Mine\r\n{\r\n\t"plugin": [\r\n\t\t"other" // the other\r\n\t],\r\n\t"model": "openai/gpt-6-sol", // the usual\r\n\t"provider": {   "x": { "options": { "apiKey": "hunter2" } } }, // last\r\n}\r\n';
const [JSON_FILE, JSONC, TUI] = ["opencode.json", "opencode.jsonc", "tui.json"].map(
  (name) => `.config/opencode/${name}`,
);
const ENTRY = [ROOT, { route: true }];

/** A home with these files. With a `version`, it has a fake OpenCode. */
function home(files, version) {
  const root = scratch();
  const at = (name) => join(root, name);
  for (const [name, content] of Object.entries({ ...files, "project/.git": "" })) {
    mkdirSync(dirname(at(name)), { recursive: true });
    writeFileSync(
      at(name),
      typeof content === "string" || Buffer.isBuffer(content) ? content : JSON.stringify(content),
    );
  }
  const host = version && fakeOpenCode(root, version);
  if (host) closing({ close: async () => (await host).close() });
  const text = (name) => readFileSync(at(name), "utf8");
  return {
    at,
    text,
    json: (name) => parse(text(name).replace("\ufeff", "")),
    host,
    async init(args, env) {
      await host;
      return inProcess(initCommand, args, { cwd: at("project"), env: { HOME: root, PATH: root, ...env } });
    },
    bytes: () =>
      Object.fromEntries(
        globSync([".config/**", "project/**", "project/.opencode/**"], { cwd: root })
          .filter((name) => statSync(at(name), { throwIfNoEntry: false })?.isFile())
          .map((name) => [name, readFileSync(at(name), "latin1")]),
      ),
  };
}

test("adds the plugin with route, changes no model, keeps comments and links, and is safe to repeat", async () => {
  const { init, text, json, at } = home({ dotfile: COMMENTED, [TUI]: "{}" });
  symlinkSync(at("dotfile"), at(JSONC));
  const { code, output } = await init(["--yes"], { JEV_API_KEY: "hunter2" });
  expect([code, output]).toEqual([0, expect.not.stringContaining("is routed")]);
  expect(output).toMatch(
    /goes to https:\/\/api\.typesafe\.ai[\s\S]*No opencode is on PATH\. .*nothing has checked/,
  );
  expect(output).not.toContain("hunter2");
  expect(text(JSONC)).toBe(
    COMMENTED.replace('"other" // the other', `"other", // the other\r\n\t\t["${ROOT}", { "route": true }]`),
  );
  expect([lstatSync(at(JSONC)).isSymbolicLink(), json(TUI)]).toEqual([true, { plugin: [ROOT] }]);

  expect((await init([])).output).toContain("Nothing to change");
  const more = await init([
    "-y",
    "--upstream-base-url",
    "http://localhost:1/v1",
    "--upstream-key-env",
    "MY_KEY",
  ]);
  expect(more.output).toContain('"upstreamApiKey": "{env:MY_KEY}"');
  expect(json(JSONC).plugin[1][1]).toEqual({
    route: true,
    upstreamBaseURL: "http://localhost:1/v1",
    upstreamApiKey: "{env:MY_KEY}",
  });
});

test("says which agents will be routed", async () => {
  const agent = {
    plan: { reasoningEffort: "low" },
    old: { model: "openai/gpt-5" },
    far: { model: "groq/x" },
  };
  const { stdout } = await home(
    { [JSON_FILE]: { model: "anthropic/claude-opus-5-5", agent } },
    "1.19.5",
  ).init(["--dry-run"]);
  expect(stdout).toContain("Next prompt build: anthropic/claude-opus-5-5 is routed, but little will change.");
  expect(stdout).toMatch(/plan: .* Own effort low, range low to medium/);
  expect(stdout).toMatch(/keep your own effort for nearly every turn.* With JEV_API_KEY/);
  expect(stdout).toContain("old: openai/gpt-5 is not routed, because only GPT-6");
  expect(stdout).toContain("far: groq/x cannot run");
  expect(stdout).toContain("no excerpt of a step leaves this machine");
});

test.each([
  ["a new entry", undefined, [], "high"],
  ["an entry that needs nothing else", { route: true }, [], "high"],
  ["an entry that has one", { route: true, baseEffort: "low" }, [], "low"],
  ["an entry that is given another option", { route: true }, ["--classifier", "rules"], undefined],
  ["an entry that is laid over the global one", { agents: {} }, [], undefined],
])(
  "with the remembered variant high, %s ends with the right baseEffort",
  async (_, listed, args, expected) => {
    const model = "openai/gpt-6-sol";
    const { init, json } = home(
      {
        [JSON_FILE]: { model, plugin: listed ? [[ROOT, listed]] : [] },
        [TUI]: { plugin: [ROOT] },
        ".local/state/opencode/model.json": { variant: { [model]: "high" } },
      },
      "1.19.5",
    );
    const { stdout } = await init(["--yes", ...args], { OPENAI_API_KEY: "dummy" });
    expect(json(JSON_FILE).plugin[0][1].baseEffort).toBe(expected);
    expect(stdout.includes("Clear the variant")).toBe(!listed?.agents);
  },
);

test("in a project that only bounds an agent, describes the global options too", async () => {
  const { init } = home(
    {
      [JSON_FILE]: { model: "openai/gpt-6-sol", plugin: [ENTRY] },
      [TUI]: { plugin: [ROOT] },
      "project/opencode.json": { plugin: [[ROOT, { agents: { plan: { minEffort: "high" } } }]] },
    },
    "1.19.5",
  );
  expect((await init([])).output).toMatch(/plan: .* is routed.* always high[\s\S]*Nothing to change/);
});

test.each([
  ["--keep-model leaves out route", {}, ["--keep-model"], { plugin: [ROOT] }],
  [
    "--model also sets the default",
    {},
    ["--model", "openai/gpt-6-sol"],
    { plugin: [ENTRY], model: "openai/gpt-6-sol" },
  ],
  [
    "an entry from before route gains it",
    { plugin: [ROOT], model: "jev-router/gpt-6-sol" },
    [],
    { plugin: [ENTRY], model: "jev-router/gpt-6-sol" },
  ],
  [
    "a route of the user's stays",
    { plugin: [[ROOT, { route: false }]] },
    [],
    { plugin: [[ROOT, { route: false }]] },
  ],
  [
    "a plugin with a similar name stays",
    { plugin: ["opencode-jev-router-extras"] },
    [],
    { plugin: ["opencode-jev-router-extras", ENTRY] },
  ],
])("%s", async (_, config, args, expected) => {
  const { init, json } = home({ [JSON_FILE]: config });
  expect((await init(["-y", ...args])).code).toBe(0);
  expect(json(JSON_FILE)).toEqual(expected);
});

test.each([
  ["x.tgz", "file:PROJECT/x.tgz"],
  ["./x.tgz", "file:PROJECT/x.tgz"],
  ["file:x.tgz", "file:PROJECT/x.tgz"],
  ["vendor/opencode-jev-router", "PROJECT/vendor/opencode-jev-router"],
  ["owner/opencode-jev-router", "owner/opencode-jev-router"],
  ["https://example.test/x.tgz", "https://example.test/x.tgz"],
])("--plugin %s is listed as %s", async (given, listed) => {
  const { init, at } = home({ "project/x.tgz": "", "project/vendor/opencode-jev-router/package.json": {} });
  const { stdout } = await init(["--dry-run", "--plugin", given]);
  expect(stdout).toContain(`[["${listed.replace("PROJECT", realpathSync(at("project")))}"`);
});

test("joins the list that counts, and sets the model in the file that decides it", async () => {
  const { init, json } = home(
    { [JSON_FILE]: { plugin: ["other"] }, [JSONC]: { model: "openai/gpt-6-luna" } },
    "1.19.5",
  );
  await init(["-y", "--model", "openai/gpt-6-sol"]);
  expect([json(JSON_FILE), json(JSONC)]).toEqual([
    { plugin: ["other", ENTRY] },
    { model: "openai/gpt-6-sol" },
  ]);
});

test("undoes an edit that hides the plugins of another file", async () => {
  const { init, at, bytes } = home({ [JSON_FILE]: { plugin: ["other"] }, [JSONC]: "{}" }, "1.19.5");
  const before = bytes();
  expect(await init(["-y", "--config", at(JSONC)])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no longer load other. So the change was undone."),
  });
  expect(bytes()).toEqual(before);
});

test.each([
  ["no file", {}],
  ["comments", { [JSONC]: COMMENTED, [TUI]: '{\n  "theme": "dark" // at night\n}' }],
  ["Latin-1", { [JSONC]: Buffer.from('{\n  "username": "Ren\u00e9e" // caf\u00e9\n}\n', "latin1") }],
  ["bare references", { [JSON_FILE]: '{ "snapshot": {env:FLAG}, "plugin": [{env:OTHERS}] }' }],
  ["an empty list that hides another", { [JSON_FILE]: { plugin: ["other"] }, [JSONC]: '{"plugin": []}' }],
  ["only a project's file", { "project/.opencode/opencode.json": "{}" }],
])("with %s, --remove gives back every byte", async (_, files) => {
  const { init, bytes } = home(files);
  const env = { FLAG: "true", OTHERS: '"a", "b"' };
  const before = bytes();
  expect((await init(["-y"], env)).code).toBe(0);
  expect(Object.values(bytes()).filter((text) => text.includes(ROOT))).toHaveLength(2);
  expect((await init(["-y", "--remove"], env)).code).toBe(0);
  expect(bytes()).toEqual(before);
});

test("keeps a file's mode and its other names", async () => {
  const { init, at, text } = home({ [JSON_FILE]: "{}", [TUI]: "{}" });
  chmodSync(at(TUI), 0o666);
  linkSync(at(JSON_FILE), at("twin"));
  await init(["-y"]);
  expect([statSync(at(TUI)).mode & 0o777, text("twin")]).toEqual([0o666, expect.stringContaining(ROOT)]);
});

test("--remove takes the plugin out of every file, and leaves the plain models", async () => {
  const options = { auto: { models: { medium: "anthropic/claude-opus-5-5#jev" } } };
  const { init, json, text } = home({
    [JSON_FILE]: {
      plugin: ["a", "git+https://example.test/me/opencode-jev-router.git#main", "b"],
      model: "jev-router/gpt-6-luna",
      small_model: "jev-router/quick",
      provider: { "jev-router": { models: { quick: { id: "gpt-6-sol" } } } },
      agent: {
        plan: { variant: "jev", model: "openai/gpt-6-sol" },
        deep: { model: "jev-router/gpt-6-astra", variant: "max" },
      },
      command: { ship: { model: "jev-router/gpt-auto", template: "jev-router/gpt-6-luna" } },
    },
    [TUI]: { plugin: [ROOT], theme: "dark" },
    "project/opencode.json": {
      plugins: [{ package: ROOT, options }],
      model: "openai/gpt-6-sol#jev",
      agents: { x: { model: { providerID: "jev-router", model: "gpt-6-sol", variant: "jev" } } },
    },
    "project/.opencode/agents/review.md":
      '---\r\nmodel: "jev-router/gpt-6-sol"\r\nvariant: jev\r\n---\r\nvariant: jev\r\n',
  });
  expect(await init(["--remove", "-y"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("was kept"),
  });
  expect(json(JSON_FILE)).toEqual({
    plugin: ["a", "b"],
    model: "openai/gpt-6-luna",
    small_model: "openai/gpt-6-sol",
    provider: { "jev-router": { models: { quick: { id: "gpt-6-sol" } } } },
    agent: { plan: { model: "openai/gpt-6-sol" }, deep: { model: "openai/gpt-6-astra", variant: "max" } },
    command: { ship: { model: "anthropic/claude-opus-5-5", template: "jev-router/gpt-6-luna" } },
  });
  expect([json(TUI), json("project/opencode.json")]).toEqual([
    { theme: "dark" },
    { model: "openai/gpt-6-sol", agents: { x: { model: { providerID: "openai", model: "gpt-6-sol" } } } },
  ]);
  expect(text("project/.opencode/agents/review.md")).toBe(
    '---\r\nmodel: "openai/gpt-6-sol"\r\n---\r\nvariant: jev\r\n',
  );
  expect((await init(["--remove"])).output).toContain("Nothing to change");
});

test("--remove follows links to folders of agents, and passes over what is no file", async () => {
  const { init, at, text } = home({
    "team/review.md": "---\nmodel: jev-router/gpt-6-sol\n---\n",
    "project/.opencode/agents/notes.md/a.txt": "",
  });
  symlinkSync(at("team"), at("project/.opencode/agents/team"));
  symlinkSync(at("team"), at("team/itself"));
  symlinkSync(at("gone"), at("team/gone.md"));
  symlinkSync(at("team/loop.md"), at("team/loop.md"));
  expect((await init(["--remove", "-y"])).code).toBe(0);
  expect(text("team/review.md")).toBe("---\nmodel: openai/gpt-6-sol\n---\n");
});

test("does not show a key that stands on a changed line", async () => {
  const { init } = home({
    [JSONC]: '{ "plugin": ["other"], "provider": { "x": { "options": { "apiKey": "plain-words" } } } }',
  });
  const { code, output } = await init(["--dry-run"]);
  expect([code, output]).toEqual([0, expect.stringMatching(/^- .*other/m)]);
  expect(output).not.toContain("plain-words");
});

const model = (name) => ["-y", "--model", name];
const CHATGPT = { ".local/share/opencode/auth.json": { openai: { type: "oauth" } } };

test.each([
  ["without a terminal or --yes", {}, [], 1, "Pass --yes"],
  ["under --dry-run", {}, ["--dry-run"], 0, `"${ROOT}"`],
  ["under --remove --dry-run", { [TUI]: { plugin: [ROOT] } }, ["--remove", "--dry-run"], 0, ROOT],
  ["given --remove with --model", {}, ["--remove", "--model", "a/b"], 1, "cannot be used with"],
  ["given a key for a name", {}, ["-y", "--jev-key-env", "sk-hunter2"], 1, "never the key itself"],
  ["given an empty --plugin", {}, ["-y", "--plugin", ""], 1, "must not be empty"],
  ["given an empty --config", {}, ["-y", "--config", ""], 1, "must not be empty"],
  ["given a path that does not exist", {}, ["-y", "--plugin", "./gone"], 1, "gone, which does not exist"],
  ["given a tarball that does not exist", {}, ["-y", "--plugin", "gone.tgz"], 1, "which does not exist"],
  ["given a wrong value", {}, ["-y", "--classifier", "oracle"], 1, "classifier must be one of"],
  ["in a broken file", { [JSONC]: '{\n"a": }' }, ["-y"], 1, "on line 2"],
  [
    "where a bare reference is unset",
    { [JSONC]: '{"a": {env:NO}}' },
    ["-y"],
    1,
    "Is the variable there set?",
  ],
  ["where plugin is no list", { [JSONC]: { plugin: "other" } }, ["-y"], 1, "must be written as a list"],
  ["given a model with no provider", {}, model("gpt-6-sol"), 1, "provider/model"],
  [
    "given a misspelt model",
    {},
    model("jev-router/gpt-6-astro"),
    1,
    "OpenCode does not offer it",
    { OPENAI_API_KEY: "dummy" },
  ],
  ["given a model with no key", {}, model("jev-router/gpt-6-sol"), 1, "There is no key for OpenAI"],
  [
    "given a model that the login cannot use",
    CHATGPT,
    model("jev-router/gpt-6-sol"),
    1,
    "cannot use your ChatGPT login",
  ],
  [
    "given a model off the allow-list",
    { [JSONC]: { enabled_providers: ["anthropic"] } },
    model("openai/gpt-6-sol"),
    1,
    "OpenCode does not offer it",
  ],
])("changes nothing %s", async (_, files, args, code, message, env = {}) => {
  const { init, bytes } = home({ [JSONC]: COMMENTED, ...files }, "1.19.5");
  const before = bytes();
  expect(await init(args, env)).toMatchObject({ code, output: expect.stringContaining(message) });
  expect(bytes()).toEqual(before);
});

test.each([JSON_FILE, TUI])("changes nothing if %s is read-only", async (name) => {
  const { init, at, bytes } = home({ [JSON_FILE]: "{}", [TUI]: "{}" });
  chmodSync(at(name), 0o444);
  const before = bytes();
  expect(await init(["-y"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${name} is read-only`),
  });
  expect(bytes()).toEqual(before);
});

test("leaves a dangling link as it is", async () => {
  const { init, at, text } = home({ [TUI]: "{}" });
  symlinkSync(at("unmounted/opencode.json"), at(JSON_FILE));
  expect(await init(["-y"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is a link to a file that"),
  });
  expect([readlinkSync(at(JSON_FILE)), text(TUI)]).toEqual([at("unmounted/opencode.json"), "{}"]);
});

test("waits for an OpenCode 2 that is still loading, and refuses a model that it lacks", async () => {
  const { init, host } = home({}, "2.2.5");
  let asked = 0;
  (await host).intercept = (_, response) => response.writeHead(asked++ < 2 ? 503 : 200).end("[]");
  expect(await init(model("openai/gpt-6-sol"))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("OpenCode does not offer it"),
  });
});

test.each([
  [[], undefined, true],
  [["--classifier", "rules"], undefined, true],
  [["--keep-model"], undefined, undefined],
  [[], {}, true],
  [["--classifier", "rules"], {}, undefined],
  [[], { route: ["openai"] }, ["openai"]],
  [[], { enabled: false }, undefined],
  [["--keep-model"], { route: true }, false],
])("init %j, on an entry with %j, leaves route as %j", async (args, options, expected) => {
  const { init, json } = home({ [JSON_FILE]: { plugin: options ? [[ROOT, options]] : [] } });
  await init(["-y", ...args]);
  expect(json(JSON_FILE).plugin[0][1].route).toEqual(expected);
});

test.each([
  ["1.19.5", /on a jev-router\/… model will fail/],
  ["2.2.5", /or on the variant "jev", will fail/],
])(
  "on OpenCode %s, --remove says before it asks which sessions will need another model",
  async (version, words) => {
    const { stdout, stderr } = await home({ [JSON_FILE]: { plugin: [ENTRY] } }, version).init(["--remove"]);
    expect([stdout, stderr]).toEqual([expect.stringMatching(words), expect.stringContaining("Pass --yes")]);
  },
);

test("--remove names a model that it leaves and that cannot run", async () => {
  const config = { plugin: [ENTRY], model: "jev-router/gpt-6-sol", enabled_providers: ["jev-router"] };
  expect(await home({ [JSON_FILE]: config }, "1.19.5").init(["--remove", "-y"])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("openai/gpt-6-sol cannot run"),
  });
});

test("the installed command adds the plugin", async () => {
  const { at, json } = home({});
  const { code } = await cli(["init", "-y"], {
    cwd: at("project"),
    env: { HOME: at(""), PATH: at("") },
  }).exited();
  expect([code, json(JSON_FILE)]).toEqual([0, { plugin: [ENTRY] }]);
});

test("an unknown command is called that", async () => {
  expect(await cli(["docter"]).exited()).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/unknown command 'docter'\s+\(Did you mean doctor\?\)/),
  });
});
