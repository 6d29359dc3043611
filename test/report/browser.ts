import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

const folders = process.env.PATH.split(delimiter);
const executablePath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);

/** A browser is the one thing that the tests cannot fetch for themselves. CI installs it, and never skips. */
export const NO_BROWSER = !executablePath && !process.env.CI;

/** The Chromium on PATH, kept from the network calls that it makes on its own. */
export function launchBrowser() {
  if (!executablePath) throw new Error(`Put one of ${NAMES.join(", ")} on PATH.`);
  const args = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath, args });
}
