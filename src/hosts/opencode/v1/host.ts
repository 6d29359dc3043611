import { isMainThread } from "node:worker_threads";
import type { PluginInput } from "@opencode-ai/plugin";
import type { Fields } from "../../../values.ts";
import { PROVIDER_ID, PROVIDER_NAME, TOAST_MS } from "../names.ts";
import type { Host } from "../runtime.ts";
import { toCommandName } from "../steering/channel.ts";
import type { Steering } from "../steering/command.ts";

/** Tells the terminal UI what `/jev` has set for the next new session. */
export function showWaiting({ client }: PluginInput, steering: Steering): void {
  const properties = { command: toCommandName("waiting", steering) };
  client.tui.publish({ body: { type: "tui.command.execute", properties } }).catch(() => {});
}

export function hostOf(input: PluginInput): Host {
  const { client } = input;
  return {
    show({ level, message }) {
      const body = { title: PROVIDER_NAME, message, variant: level, duration: TOAST_MS };
      client.tui.showToast({ body }).catch(() => {});
      // Under the terminal UI the plugin runs in a worker, and printing would spoil the screen.
      if (isMainThread) process.stderr.write(`${PROVIDER_ID}: ${message}\n`);
    },
    homeSteeringTaken: () => showWaiting(input, {}),
    getSession: async (id) => (await client.session.get({ path: { id }, throwOnError: true })).data,
    // The host takes `metadata`, though this client's types leave it out.
    setMetadata: (id, metadata) => client.session.update({ path: { id }, body: { metadata } as object }),
  };
}

/** What the host has told the plugin's hooks. */
export interface HostState {
  /** The user's own `provider["jev-router"]` block. */
  routerBlock: Fields;
  /** The user's `provider.openai` block. */
  openai: Fields;
  /** What `opencode auth login` stored for OpenAI. */
  openaiLogin: Fields;
  /** The configuration's provider blocks, as they are now. */
  providers(): Fields;
  /** Another copy of the plugin has taken over. */
  retired?: boolean;
  /** The key that `opencode auth login` stored for our provider. */
  storedKey(): Promise<string | undefined>;
}
