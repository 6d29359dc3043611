import { isMainThread } from "node:worker_threads";
import type { PluginInput } from "@opencode-ai/plugin";
import { fields } from "../../../values.ts";
import { PROVIDER_ID, PROVIDER_NAME, TOAST_MS } from "../names.ts";
import type { Host } from "../runtime.ts";

export function hostOf({ client }: PluginInput): Host {
  return {
    show({ level, message }) {
      const body = { title: PROVIDER_NAME, message, variant: level, duration: TOAST_MS };
      client.tui.showToast({ body }).catch(() => {});
      // Under the terminal UI the plugin runs in a worker, and printing would spoil the screen.
      if (isMainThread) process.stderr.write(`${PROVIDER_ID}: ${message}\n`);
    },
    async metadata(id) {
      const { data } = await client.session.get({ path: { id }, throwOnError: true });
      return fields(fields(data).metadata);
    },
    // The host takes `metadata`, though this client's types leave it out.
    setMetadata: (id, metadata) => client.session.update({ path: { id }, body: { metadata } as object }),
  };
}
