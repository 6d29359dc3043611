import type { TuiPluginApi } from "@opencode-ai/plugin/tui";
import { createSignal } from "solid-js";
import { fields, string } from "../../../values.ts";
import { PROVIDER_NAME, TOAST_MS } from "../names.ts";
import { statusIn } from "../session/status.ts";
import { fromCommandName, toCommandName } from "../steering/channel.ts";
import type { Steering } from "../steering/command.ts";
import { badge } from "./display.ts";
import { liveText } from "./live-text.ts";
import { COMMAND, checkArguments, runCommand, type Screen } from "./run-command.ts";

/** OpenCode 1. Its server shows the toasts itself. */
export async function tui(api: TuiPluginApi): Promise<void> {
  const { slots, state, keymap, theme, ui, event, renderer } = api;
  const screen = screenOf(api);

  const statusOf = (id: string) => statusIn(state.session.get(id)?.metadata, id);
  const [waiting, setWaiting] = createSignal<Steering>({});
  event.on("tui.command.execute", ({ properties }) => {
    const steering = fromCommandName("waiting", properties.command);
    if (steering) setWaiting(steering);
  });
  slots.register({
    slots: {
      home_prompt_right: () => liveText(() => badge({ steering: waiting() }), theme.current.accent),
      session_prompt_right: (_: unknown, props: { session_id: string }) =>
        liveText(() => badge(statusOf(props.session_id)), theme.current.accent),
    },
  });

  const { id: name, title, slash: slashName } = COMMAND;
  const run = (): void => void runCommand(screen, "");
  keymap.registerLayer({
    commands: [{ name, title, slashName, namespace: "palette", category: PROVIDER_NAME, run }],
  });
  // A slash command takes no arguments here, so `/jev max` would go to the model as a prompt.
  keymap.intercept("key", (key: { event: { name: string }; consume(): void }) => {
    const editor = renderer.currentFocusedEditor;
    if (!/^(?:return|enter|kpenter)$/.test(key.event.name) || ui.dialog.open) return;
    const text = /^\s*\/jev\s(.*)$/is.exec(editor?.plainText ?? "")?.[1];
    if (text === undefined) return;
    key.consume();
    if (!checkArguments(screen, text)) return;
    editor.clear();
    void runCommand(screen, text);
  });

  followAuto(api, screen);
}

function screenOf({ state, route, ui, client }: TuiPluginApi): Screen {
  return {
    session: () => state.session.get(string(fields(fields(route.current).params).sessionID) ?? ""),
    childrenOf: async (sessionID) =>
      (await client.session.children({ sessionID }, { throwOnError: true })).data,
    confirm: (message) =>
      new Promise((resolve) => {
        ui.dialog.replace(
          () => ui.DialogAlert({ title: PROVIDER_NAME, message, onConfirm: () => resolve(true) }),
          () => resolve(false),
        );
        ui.dialog.setSize("large");
      }),
    select: (options) =>
      new Promise((resolve) => {
        function onSelect({ value }: { value: string }): void {
          resolve(value);
          ui.dialog.clear();
        }
        ui.dialog.replace(
          () => ui.DialogSelect({ title: PROVIDER_NAME, options, onSelect }),
          () => resolve(undefined),
        );
      }),
    toast: ({ level, message }) =>
      ui.toast({ title: PROVIDER_NAME, message, variant: level, duration: TOAST_MS }),
    send(session, text) {
      const properties = { command: toCommandName("steer", { session, text }) };
      return client.tui.publish(
        { body: { type: "tui.command.execute", properties } },
        { throwOnError: true },
      );
    },
  };
}

/**
 * The prompt bar takes its model from the latest prompt only when a session is opened, and no API sets it. So
 * when Auto has changed the model, the session is opened again, unless that would disturb the user.
 */
function followAuto({ event, route, ui, renderer }: TuiPluginApi, screen: Screen): void {
  let seen: string | undefined;
  event.on("message.updated", ({ properties: { info } }) => {
    const session = screen.session();
    if (info.role !== "assistant" || info.sessionID !== session?.id || info.parentID === seen) return;
    const auto = statusIn(session.metadata, session.id)?.auto;
    if (auto?.kind !== "on" || auto.switchedAt !== info.parentID) return;
    if (ui.dialog.open || renderer.currentFocusedEditor?.plainText) return;
    seen = info.parentID;
    // Events are handled in one batch, in which the two moves would cancel out. No frame is drawn between them.
    setTimeout(() => {
      route.navigate("home");
      route.navigate("session", { sessionID: session.id });
    });
  });
}
