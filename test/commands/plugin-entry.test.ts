import { expect, test } from "vitest";
import { isThisPlugin } from "../../src/hosts/opencode/config/files.ts";

test.each([
  ["opencode-jev-router", true],
  ["opencode-jev-router@0.2.0", true],
  ["git+https://example.com/a/opencode-jev-router.git#v0.2.0", true],
  ["file:/gone/opencode-jev-router-0.2.0.tgz", true],
  ["/gone/opencode-jev-router/", true],
  ["/gone/opencode-jev-router/server.ts", true],
  ["opencode-jev-router-extras", false],
  ["./plugins/opencode-jev-router.notify.ts", false],
  ["./opencode-jev-router/notify.ts", false],
  ["github:opencode-jev-router/other", false],
  ["file://./plugins/x.js", false],
  ["file:///100%/x.js", false],
])("%s is this plugin: %s", (spec, expected) => {
  expect(isThisPlugin(spec, "/gone/opencode.json")).toBe(expected);
});
