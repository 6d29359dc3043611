import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { execa } from "execa";
import { Agent, RetryAgent, request } from "undici";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { configPaths, type Generation } from "../../hosts/opencode/config/files.ts";
import { fields, parseFields, string } from "../../values.ts";
import { endBySignal, STOP_SIGNALS } from "./system.ts";
import { definitionFolders } from "./user-setup.ts";

/** Reads one path of the host's HTTP API. */
export type AskHost = (path: string) => Promise<unknown>;

/** Long enough for OpenCode to install a plugin, or to give up on a registry that it cannot reach. */
const DEADLINE_MS = 120_000;
const EXIT_WAIT_MS = 3000;

/** `--stdio` is what `--standalone` starts, and so has nothing to do with the background service. */
const ARGUMENTS: Readonly<Record<Generation, readonly string[]>> = {
  1: ["serve", "--hostname", "127.0.0.1", "--port", "0"],
  2: ["serve", "--stdio", "--port", "0"],
};

/**
 * Starts an OpenCode server on loopback under a password of its own, for as long as `read` takes. One start
 * answers every question, where each of OpenCode's commands would take seconds and print keys.
 * Throws a `UserFacingError`, with the code `host_failed` if OpenCode reported an error of its own.
 */
export async function withPrivateServer<T>(
  program: string,
  generation: Generation,
  read: (ask: AskHost) => Promise<T>,
): Promise<T> {
  const password = randomUUID();
  const undoWrites = generation === 1 ? prepareToUndoHostWrites() : () => {};
  const child = execa(program, ARGUMENTS[generation], {
    // The `opencode` on PATH may be a script that starts the real one.
    killDescendants: true,
    forceKillAfterDelay: EXIT_WAIT_MS,
    buffer: false,
    reject: false,
    env: {
      // With this set, OpenCode 1 creates no configuration file for a user who has none.
      OPENCODE_CONFIG_CONTENT: "{}",
      ...process.env,
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_PASSWORD: password,
      OPENCODE_SERVER_PASSWORD: password,
      OPENCODE_SERVER_USERNAME: "opencode",
    },
  });
  function interrupted(signal: NodeJS.Signals): void {
    child.kill("SIGKILL");
    undoWrites();
    endBySignal(signal);
  }
  for (const name of STOP_SIGNALS) process.once(name, interrupted);

  const signal = AbortSignal.timeout(DEADLINE_MS);
  // OpenCode 2 answers 503 while its plugins are still loading, which on a busy machine takes many seconds.
  const dispatcher = new RetryAgent(new Agent(), {
    statusCodes: [503],
    errorCodes: [],
    maxRetries: Number.MAX_SAFE_INTEGER,
    timeoutFactor: 1,
  });
  try {
    const url = await addressOf(child.nodeChildProcess, signal);
    const headers = { authorization: `Basic ${btoa(`opencode:${password}`)}` };
    return await read(async (path) => {
      const { statusCode, body } = await request(url + path, { headers, dispatcher, signal });
      if (statusCode === 200) return body.json();
      // The rest of the error may quote a file, keys and all.
      const { name, data } = parseFields(await body.text()) ?? {};
      const about = [string(name), string(fields(data).path)].filter(Boolean).join(" in ");
      throw new UserFacingError(
        name ? "host_failed" : "host_silent",
        about || `${path} answered ${statusCode}`,
      );
    });
  } catch (error) {
    if (error instanceof UserFacingError) throw error;
    const cause = signal.aborted ? `no answer within ${DEADLINE_MS / 1000} s` : errorLabel(error);
    throw new UserFacingError("host_silent", cause);
  } finally {
    await dispatcher.destroy();
    child.kill();
    // Something that OpenCode started outside its process group could hold these open for ever.
    for (const stream of [child.stdin, child.stdout, child.stderr]) stream.destroy();
    await child;
    undoWrites();
    for (const name of STOP_SIGNALS) process.off(name, interrupted);
  }
}

function addressOf(child: ChildProcess, signal: AbortSignal): Promise<string> {
  let printed = "";
  return new Promise((resolve, reject) => {
    child.stderr?.on("data", (text) => (printed += text));
    child.stdout?.on("data", (text) => {
      printed += text;
      const url = /(?:listening on |"url":")(http:\/\/127\.0\.0\.1:\d+)\D/.exec(printed)?.[1];
      if (url) resolve(url);
    });
    child.on("error", reject).on("close", (code) => {
      // Only this much, because what follows it may quote a file.
      const invalid = /Config\w* (?:is invalid|file) at [^\s:]+/.exec(stripVTControlCharacters(printed))?.[0];
      reject(
        new UserFacingError(code ? "host_failed" : "host_silent", invalid ?? `it ended with code ${code}`),
      );
    });
    signal.addEventListener("abort", reject);
  });
}

const SCHEMA_LINE = '\n  "$schema": "https://opencode.ai/config.json",';

/**
 * OpenCode 1 saves every file that it reads again, with a `$schema` and as UTF-8, and puts a `.gitignore` in each
 * of its folders. Notes how things stand, and returns the function that puts them back.
 */
function prepareToUndoHostWrites(): () => void {
  const files = configPaths(process.env, process.cwd(), 1).map((path) => ({
    path,
    bytes: readFileSync(path),
    stats: statSync(path),
  }));
  const folders = definitionFolders(1).filter((folder) => !existsSync(join(folder, ".gitignore")));
  const counts = new Map(folders.map((folder) => [folder, entriesOf(folder).length]));

  return () => {
    for (const { path, bytes, stats } of files.filter((file) => existsSync(file.path))) {
      const now = readFileSync(path);
      // Any other change is the user's own, made in the meantime.
      const byHost = now.toString().replace(SCHEMA_LINE, "").trimStart() === bytes.toString().trimStart();
      if (now.equals(bytes) || !byHost) continue;
      writeFileSync(path, bytes);
      if (stats.uid === process.getuid?.()) utimesSync(path, stats.atime, stats.mtime);
    }
    // Where it has also installed packages, the `.gitignore` has to stay with them.
    for (const [folder, count] of counts)
      if (entriesOf(folder).length === count + 1) rmSync(join(folder, ".gitignore"), { force: true });
  };
}

function entriesOf(folder: string): string[] {
  return statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
}
