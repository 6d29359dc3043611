import { readFileSync } from "node:fs";
import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { stripVTControlCharacters } from "node:util";
import { CommanderError } from "commander";
import { vi } from "vitest";
import { UserFacingError } from "../../src/errors.ts";
import { trap } from "../fakes/trap.ts";
import { closing, scratch } from "./scratch.ts";

function replaceEnvironment(variables) {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, variables);
}

/**
 * Runs a command in this process, with only the given variables and no way out, and gives what `cli().exited()`
 * does. It changes the working folder and the environment, so only one can run at a time.
 */
export async function inProcess(command, args, { env, cwd = scratch() } = {}) {
  const outside = closing(await trap(cwd));
  const before = { cwd: process.cwd(), env: { ...process.env } };
  const result = { stdout: "", stderr: "", output: "" };
  function print(stream, text) {
    for (const name of [stream, "output"]) result[name] += stripVTControlCharacters(text);
    return true;
  }
  const spies = [
    vi.spyOn(console, "log").mockImplementation((text) => print("stdout", `${text}\n`)),
    vi.spyOn(process.stderr, "write").mockImplementation((text) => print("stderr", text)),
  ];
  const extra = env?.NODE_EXTRA_CA_CERTS;
  if (extra) setDefaultCACertificates([readFileSync(extra, "utf8")]);
  replaceEnvironment({ HOME: cwd, PATH: cwd, ...outside.env, ...env });
  process.chdir(cwd);
  try {
    await command.exitOverride().parseAsync(args, { from: "user" });
    return { ...result, code: process.exitCode ?? 0 };
  } catch (error) {
    if (error instanceof UserFacingError) print("stderr", `${error.message}\n`);
    else if (!(error instanceof CommanderError)) throw error;
    return { ...result, code: 1 };
  } finally {
    process.exitCode = undefined;
    process.chdir(before.cwd);
    replaceEnvironment(before.env);
    if (extra) setDefaultCACertificates(getCACertificates("bundled"));
    for (const spy of spies) spy.mockRestore();
  }
}
