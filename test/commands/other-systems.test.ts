import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { hostVersion } from "../../src/commands/shared/ask-opencode.ts";
import { pluginFolder } from "../../src/hosts/opencode/config/files.ts";
import { scratch } from "../support/scratch.ts";

test.each([
  ["C:/code/router", true],
  ["c:\\code\\router", true],
  ["\\\\server\\share\\router", true],
  [".\\router", true],
  ["github:owner/router", false],
  ["https://example.test/router.tgz", false],
])("the plugin entry %s names a folder: %s", (spec, isFolder) => {
  expect(pluginFolder(spec, "opencode.json") !== undefined).toBe(isFolder);
});

test("OpenCode is found through the script that npm installs, which on Windows is a .cmd file", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "opencode"), "#!/bin/sh\necho 2.3.4\n", { mode: 0o755 });
  writeFileSync(join(folder, "opencode.cmd"), "@echo 2.3.4\r\n");
  vi.stubEnv("PATH", folder + delimiter + process.env.PATH);
  onTestFinished(() => void vi.unstubAllEnvs());
  expect([await hostVersion(), await hostVersion(join(folder, "missing"))]).toEqual(["2.3.4", undefined]);
});
