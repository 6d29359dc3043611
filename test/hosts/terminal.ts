import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, onTestFinished, vi } from "vitest";
import { tool } from "../support/tools.ts";

const PATIENT = { timeout: 45_000, interval: 200 };

/** Runs a program in a tmux server of the sandbox's own. */
export function terminal(box, command) {
  const tmux = (...args) =>
    execFileSync(tool("tmux"), ["-u", "-S", join(box.home, "tmux"), ...args], {
      cwd: box.project,
      env: {
        ...box.env,
        LANG: "C.UTF-8",
        COLORTERM: "truecolor",
      },
      encoding: "utf8",
    });
  tmux("new-session", "-d", "-x", "110", "-y", "34", ...command);
  onTestFinished(() => tmux("kill-server"));

  const screen = (...flags) => tmux("capture-pane", "-p", ...flags);
  const shows = (pattern) => vi.waitFor(() => expect(screen()).toMatch(pattern), PATIENT);
  return {
    screen,
    shows,
    hides: (pattern) => vi.waitFor(() => expect(screen()).not.toMatch(pattern), PATIENT),
    type: (text) => tmux("send-keys", "-l", text),
    press: (key) => tmux("send-keys", key),
    async enter(text, echo = text) {
      tmux("send-keys", "-l", text);
      await shows(echo);
      tmux("send-keys", "Enter");
    },
  };
}
