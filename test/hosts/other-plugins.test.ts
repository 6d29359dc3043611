import { describe, expect, test } from "vitest";
import { closing } from "../support/scratch.ts";
import { ROOT } from "./programs.ts";
import { stage } from "./stage.ts";

/** Other plugins that take over the global `fetch`: the body of each one's `server`. */
const WRAPPERS = {
  "makes it an accessor": `
    let inner = globalThis.fetch;
    const mine = (url, init) => inner(url, marked(init));
    Object.defineProperty(globalThis, "fetch", { get: () => mine, set: (next) => void (inner = next) });`,
  "wraps the one of its import": "globalThis.fetch = (url, init) => imported(url, marked(init));",
};

async function beside(body, order = (other, ours) => [other, ours]) {
  const s = closing(await stage("1.19.5"));
  const other = s.box.write(
    "other.js",
    `const imported = globalThis.fetch;
    const marked = (init) => ({ ...init, headers: [...new Headers(init?.headers), ["x-other", "1"]] });
    export default { id: "other", async server() { ${body}\n return {}; } };`,
  );
  s.box.env.OPENAI_API_KEY = "openai-dummy";
  s.host.configure({ plugin: order(`file://${other}`, [ROOT, { route: true }]), model: "openai/gpt-6-sol" });
  return s;
}

const isTagged = ({ headers }) => "x-jev-tags" in headers;

describe.each([
  ["before", (other, ours) => [other, ours]],
  ["after", (other, ours) => [ours, other]],
])("in OpenCode 1, with a plugin that is listed %s the router", (_, order) => {
  test.each(Object.entries(WRAPPERS))(
    "and takes the global fetch and %s, both plugins work",
    { timeout: 45_000 },
    async (_, body) => {
      const { host, upstream, efforts } = await beside(body, order);
      await host.run(["list files"]);
      expect(efforts()).toEqual(["medium", "low"]);
      expect(upstream.steps().map(({ headers }) => headers["x-other"])).toEqual(["1", "1"]);
      expect(upstream.requests.filter(isTagged)).toEqual([]);
    },
  );
});

test("in OpenCode 1, a provider that another plugin sends around the router is tagged only until that shows", async () => {
  const { host, upstream } = await beside(
    "return { async config(all) { all.provider = { ...all.provider, openai: { options: { fetch: imported } } }; } };",
  );
  const { stderr } = await host.run(["break things"]);
  expect(upstream.steps().map(isTagged)).toEqual([true, false, false]);
  expect(stderr.match(/is not routed/g)).toHaveLength(1);
});
