import { spawn } from "node:child_process";
import { stripVTControlCharacters } from "node:util";

/** Starts a program with exactly the given environment, and collects what it prints. */
export function start(command, args, { cwd, env, input } = {}) {
  const child = spawn(command, args, {
    cwd,
    env,
    stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
  });
  child.stdin?.end(input);
  const started = { child, stdout: "", stderr: "", output: "", exited, printed, stop };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      started[name] += text;
      started.output += stripVTControlCharacters(text);
    });
  }
  const closed = new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));

  async function exited() {
    return { code: await closed, stdout: started.stdout, stderr: started.stderr, output: started.output };
  }

  function printed(pattern) {
    return new Promise((resolve, reject) => {
      const check = () => {
        const match = pattern.exec(started.output);
        if (match) resolve(match);
      };
      child.stdout.on("data", check);
      child.stderr.on("data", check);
      closed.then(
        () => reject(new Error(`${command} ended without printing ${pattern}:\n${started.output}`)),
        reject,
      );
      check();
    });
  }

  async function stop(signal = "SIGKILL") {
    if (child.exitCode !== null || child.signalCode !== null) return;
    const exit = new Promise((resolve) => child.once("exit", resolve));
    child.kill(signal);
    await exit;
  }

  return started;
}
