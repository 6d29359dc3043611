import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { trap } from "../fakes/trap.ts";
import { readLog } from "../support/log.ts";
import { start } from "../support/process.ts";

/** A private home and project for a real program, with an empty environment and no way out. */
export async function sandbox({ hosts } = {}) {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "jev-host-")));
  const project = join(home, "project");
  const outside = await trap(home, hosts);
  const running = [];

  function write(path, content, mode) {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), typeof content === "string" ? content : JSON.stringify(content), {
      mode,
    });
    return join(home, path);
  }
  write("project/a.txt", "hello\n");
  mkdirSync(join(home, "tmp"));
  // OpenCode downloads ripgrep unless it finds one. No test searches.
  write("bin/rg", "#!/bin/sh\nexit 1\n", 0o755);

  const env = {
    PATH: [join(home, "bin"), dirname(process.execPath), "/usr/bin", "/bin"].join(":"),
    HOME: home,
    TMPDIR: join(home, "tmp"),
    XDG_CONFIG_HOME: join(home, ".config"),
    XDG_DATA_HOME: join(home, ".local/share"),
    XDG_CACHE_HOME: join(home, ".cache"),
    XDG_STATE_HOME: join(home, ".local/state"),
    ...outside.env,
  };
  const stateDir = join(home, ".local/state/opencode-jev-router");

  return {
    home,
    project,
    stateDir,
    env,
    outside,
    write,
    log: () => readLog(join(stateDir, "decisions.jsonl")),
    start(command, args, options = {}) {
      const started = start(command, args, { cwd: project, ...options, env: { ...env, ...options.env } });
      running.push(started);
      return started;
    },
    async close() {
      await Promise.all(running.map((each) => each.stop()));
      await outside.close();
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
