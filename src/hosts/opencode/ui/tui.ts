import type { Plugin } from "@opencode/plugin/tui";
import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { createElement, insert, setProp } from "@opentui/solid";
import type { Notice } from "../../../routing/notices.ts";
import { fields } from "../../../values.ts";
import { PLUGIN_ID, PROVIDER_NAME, TOAST_MS } from "../names.ts";
import { NOTICE_RPC } from "../notice-rpc.ts";
import { statusIn } from "../session-status.ts";
import { footer, summary } from "./display.ts";

const COMMAND = { id: "jev-router.summary", title: "Show routed efforts", slash: "jev" };

/** A text that follows `content`. No JSX, because the hosts do not compile it in an installed package. */
function liveText(content: () => string, colour: unknown): unknown {
  const node = createElement("text");
  setProp(node, "fg", colour);
  setProp(node, "flexShrink", 0);
  insert(node, content);
  return node;
}

/** OpenCode 1. Its server shows the toasts itself. */
async function tui({ slots, state, keymap, route, theme, ui }: TuiPluginApi): Promise<void> {
  const statusOf = (id: string) => statusIn(state.session.get(id)?.metadata, id);
  slots.register({
    slots: {
      session_prompt_right: (_: unknown, props: { session_id: string }) =>
        liveText(() => footer(statusOf(props.session_id)), theme.current.accent),
    },
  });
  function run(): void {
    const id = String(fields(fields(route.current).params).sessionID);
    ui.dialog.replace(() => ui.DialogAlert({ title: PROVIDER_NAME, message: summary(statusOf(id)) }));
  }
  const { id: name, title, slash: slashName } = COMMAND;
  keymap.registerLayer({
    commands: [{ name, title, slashName, namespace: "palette", category: PROVIDER_NAME, run }],
  });
}

/** OpenCode 2. */
function setup({ client, data, keymap, theme, ui }: Plugin.Context): Plugin.Cleanup {
  const statusOf = (id: string | undefined) => statusIn(id && data.session.get(id)?.metadata, id);
  function run(): Promise<void> {
    const route = ui.router.current();
    const message = summary(statusOf(route.type === "session" ? route.sessionID : undefined));
    return ui.dialog.alert({ title: PROVIDER_NAME, message });
  }
  const { id, title, slash } = COMMAND;
  const stops = [
    ui.slot({
      append: "prompt.footer.status",
      render: (input) => liveText(() => footer(statusOf(input.sessionID)), theme.text.base),
    }),
    ui.slot({
      append: "app",
      // A layer belongs to a mounted component.
      render: () =>
        keymap.layer(() => ({
          mode: "global",
          commands: [{ id, title, slash: { name: slash }, palette: true, run }],
        })),
    }),
    client.rpc(NOTICE_RPC).events.on("notice", (event) => {
      const { level, message } = event.data as unknown as Notice;
      ui.toast.show({ title: PROVIDER_NAME, message, variant: level, duration: TOAST_MS });
    }),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

export default { id: PLUGIN_ID, tui, setup };
