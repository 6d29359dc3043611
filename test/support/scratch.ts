import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A folder that lasts for the current test. */
export function scratch() {
  const folder = mkdtempSync(join(tmpdir(), "jev-test-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Closes a fake or an engine when the current test ends. */
export function closing(resource) {
  onTestFinished(() => resource.close());
  return resource;
}
