import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "jsonc-parser";
import { merge } from "../../src/values.ts";
import { ROOT } from "../hosts/programs.ts";
import { json, listen } from "./server.ts";

const models = (...ids) => Object.fromEntries(ids.map((id) => [id, {}]));
const GPT = models("gpt-6-sol", "gpt-6-luna", "gpt-6-astra", "gpt-6.1-sol", "gpt-6.1-terra");
const CATALOGUE = {
  openai: { npm: "@ai-sdk/openai", env: ["OPENAI_API_KEY"], models: { ...GPT, "gpt-5": {} } },
  anthropic: { npm: "@ai-sdk/anthropic", env: ["ANTHROPIC_API_KEY"], models: models("claude-opus-5-5") },
};
const OURS = {
  "jev-router": { npm: "@ai-sdk/openai", options: { apiKey: "set-by-jev-router" }, models: GPT },
};
const VARIANTS = Object.fromEntries(
  ["low", "medium", "high", "xhigh", "max"].map((effort) => [effort, { reasoningEffort: effort }]),
);
const FILES = [".config/opencode/opencode.json", ".config/opencode/opencode.jsonc", "project/opencode.json"];

/**
 * Puts an `opencode` into `home` that answers as OpenCode 1's server does, from the files there. A later file's
 * list of plugins hides an earlier one. `fake.intercept` may answer instead. The host tests ask the real one.
 */
export async function fakeOpenCode(home, version = "1.19.5") {
  let previous;
  const fake = await listen((request, response) => {
    if (fake.intercept?.(request, response)) return;
    const answer = answersIn(home)[request.path];
    // The plugin hides its provider's block once the providers have been listed.
    if (previous === "/config/providers") delete answer.provider?.["jev-router"];
    previous = request.path;
    json(response, 200, answer);
  });
  const script = `[ "$1" = --version ] && echo ${version} && exit\necho "listening on ${fake.url}"\nread -r _`;
  writeFileSync(join(home, "opencode"), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  return fake;
}

function answersIn(home) {
  const paths = FILES.map((name) => join(home, name)).filter(existsSync);
  const expand = (text) => text.replace(/\{env:(\w+)\}/g, (_, name) => process.env[name] ?? "");
  const written = merge(...paths.map((path) => parse(expand(readFileSync(path, "utf8")))));
  const isListed = [written.plugin].flat(2).includes(ROOT);
  const config = merge(written, isListed && { provider: OURS });
  const providers = Object.entries(merge(CATALOGUE, config.provider))
    .filter(([id]) => config.enabled_providers?.includes(id) ?? true)
    .map(([id, { npm, env = [], options, models }]) => {
      const model = (id) => [id, { api: { id, npm }, variants: VARIANTS }];
      const all = Object.fromEntries(Object.keys(models ?? {}).map(model));
      return { id, env, options, key: process.env[env[0]], models: all };
    });
  const agents = Object.entries(merge({ build: {}, plan: {} }, config.agent)).map(
    ([name, { model, variant, ...options }]) => {
      const [providerID, modelID] = model?.split("/") ?? [];
      return { name, model: model && { providerID, modelID }, variant, options };
    },
  );
  const defaults = Object.fromEntries(providers.map(({ id, models }) => [id, Object.keys(models)[0]]));
  return { "/config": config, "/config/providers": { providers, default: defaults }, "/agent": agents };
}
