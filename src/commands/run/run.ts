import { existsSync } from "node:fs";
import { isatty } from "node:tty";
import { execa } from "execa";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { endBySignal, STOP_SIGNALS } from "../shared/system.ts";
import { tell } from "../shared/terminal.ts";
import { readClaudeSetup } from "./claude.ts";
import type { ClientCommand } from "./client.ts";
import { readCodexSetup } from "./codex.ts";
import { type ClientRun, startPrivateProxy } from "./private-proxy.ts";

const READ_SETUP = { codex: readCodexSetup, claude: readClaudeSetup };
export type ClientName = keyof typeof READ_SETUP;

type ClientExit = { readonly code: number } | { readonly signal: NodeJS.Signals };

const SIGNALS: readonly NodeJS.Signals[] = [...STOP_SIGNALS, "SIGQUIT"];

export async function run(client: ClientName, args: readonly string[]): Promise<void> {
  const { exit, lines } = await runClient(client, { args, env: { ...process.env } }, process.cwd());
  for (const line of lines) tell(`jev-router: ${line}`);
  if ("code" in exit) process.exitCode = exit.code;
  else endBySignal(exit.signal);
}

/** Runs the client to its end, and gives what there is to say about that. */
export async function runClient(
  client: ClientName,
  asGiven: ClientCommand,
  cwd: string,
): Promise<{ exit: ClientExit; lines: string[] }> {
  const { command, finish } = await prepare(client, asGiven, cwd);
  const exit = await runInForeground(client, command).catch(async (error: unknown) => {
    await finish();
    throw error;
  });
  return { exit, lines: await finish() };
}

/** Whatever stands in the router's way, the client still runs, exactly as it was asked to. */
async function prepare(client: ClientName, asGiven: ClientCommand, cwd: string): Promise<ClientRun> {
  try {
    return await startPrivateProxy(client, await READ_SETUP[client](asGiven, cwd), asGiven.env);
  } catch (error) {
    const reason =
      error instanceof UserFacingError ? error.message : `the proxy could not start (${errorLabel(error)}).`;
    // Someone who is watching would rather know now than after the session.
    if (process.stderr.isTTY) tell(`jev-router: ${client} will not be routed: ${reason}`);
    return { command: asGiven, finish: async () => [`${client} was not routed: ${reason}`] };
  }
}

/** A terminal sends its keys' signals to the client as well, which would take a second as "quit at once". */
function reachedClientAlready(signal: NodeJS.Signals): boolean {
  const hasTerminal = process.platform === "win32" || [0, 1, 2].some(isatty);
  return hasTerminal && (signal === "SIGINT" || signal === "SIGQUIT");
}

/**
 * The standard streams, and each further file descriptor that is handed to the client by its number, as with
 * `<(…)`. Node would close those in a child.
 */
function descriptorsFor({
  args,
  env,
}: ClientCommand): ["inherit", "inherit", "inherit", ...("inherit" | "ignore")[]] {
  const named = [
    ...args.map((arg) => /(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(arg)?.[1]),
    ...Object.entries(env).map(([name, value]) => (name.endsWith("_FILE_DESCRIPTOR") ? value : undefined)),
  ];
  const open = named.map(Number).filter((number) => number > 2 && existsSync(`/dev/fd/${number}`));
  const further = Array.from({ length: Math.max(2, ...open) - 2 }, (_, index) =>
    open.includes(index + 3) ? ("inherit" as const) : ("ignore" as const),
  );
  return ["inherit", "inherit", "inherit", ...further];
}

/** Gives the client the terminal, and leaves it to the client whether a signal ends it. */
async function runInForeground(program: string, { args, env }: ClientCommand): Promise<ClientExit> {
  const client = execa(program, args, {
    env,
    extendEnv: false,
    stdio: descriptorsFor({ args, env }),
    reject: false,
    forceKillAfterDelay: false,
  });
  function forward(signal: NodeJS.Signals): void {
    if (!reachedClientAlready(signal)) client.kill(signal);
  }
  for (const signal of SIGNALS) process.on(signal, forward);
  const result = await client;
  for (const signal of SIGNALS) process.off(signal, forward);

  if (result.signal) return { signal: result.signal };
  if (result.exitCode !== undefined) return { code: result.exitCode };
  throw new UserFacingError(
    "no_client",
    `${program} cannot be started (${errorLabel(result)}). Check that it is installed and on your PATH.`,
  );
}
