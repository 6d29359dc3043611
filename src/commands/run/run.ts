import { errorLabel, UserFacingError } from "../../errors.ts";
import { endBySignal } from "../shared/system.ts";
import { tell } from "../shared/terminal.ts";
import { readClaudeSetup } from "./claude.ts";
import type { ClientCommand, ClientName } from "./client.ts";
import { readCodexSetup } from "./codex.ts";
import { runInForeground } from "./run-in-foreground.ts";
import { type ClientRun, startPrivateProxy } from "./start-private-proxy.ts";

const READ_SETUP = { codex: readCodexSetup, claude: readClaudeSetup };

export async function run(client: ClientName, args: readonly string[]): Promise<void> {
  const { command, finish } = await prepare(client, { args, env: { ...process.env } });
  const exit = await runInForeground(client, command).catch(async (error: unknown) => {
    await finish();
    throw error;
  });
  for (const line of await finish()) tell(`jev-router: ${line}`);
  if ("code" in exit) process.exitCode = exit.code;
  else endBySignal(exit.signal);
}

/** Whatever stands in the router's way, the client still runs, exactly as it was asked to. */
async function prepare(client: ClientName, asGiven: ClientCommand): Promise<ClientRun> {
  try {
    return await startPrivateProxy(await READ_SETUP[client](asGiven, process.cwd()), asGiven.env);
  } catch (error) {
    const reason =
      error instanceof UserFacingError ? error.message : `the proxy could not start (${errorLabel(error)}).`;
    // Someone who is watching would rather know now than after the session.
    if (process.stderr.isTTY) tell(`jev-router: ${client} will not be routed: ${reason}`);
    return { command: asGiven, finish: async () => [`${client} was not routed: ${reason}`] };
  }
}
