import type { Plugin } from "@opencode/plugin/tui";
import { createSignal } from "solid-js";
import type { Notice } from "../../../routing/notices.ts";
import { fields } from "../../../values.ts";
import { PROVIDER_NAME, TOAST_MS } from "../names.ts";
import { statusIn } from "../session/status.ts";
import { RPC } from "../steering/channel.ts";
import type { Steering } from "../steering/command.ts";
import { badge } from "./display.ts";
import { liveText } from "./live-text.ts";
import { COMMAND, checkArguments, runCommand, type Screen } from "./run-command.ts";

/** The host lists only a few sessions unless it is asked for more. */
const MAX_SUBAGENTS = 1000;

/** OpenCode 2. */
export function setup(context: Plugin.Context): Plugin.Cleanup {
  const { client, data, keymap, theme, ui, renderer } = context;
  const rpc = client.rpc(RPC);
  /** Each folder has its own copy of the plugin, and a command must reach the one that runs the session. */
  const at = (session?: string) => ({
    location: (session && data.session.get(session)?.location) || context.location || data.location.default(),
  });

  // The server may outlive this terminal, and hold what an earlier one has set.
  const [waiting, setWaiting] = createSignal<Steering>({});
  const refreshWaiting = (): void =>
    void rpc.waiting({}, at()).then(
      (steering) => setWaiting(fields(steering)),
      () => {},
    );
  refreshWaiting();

  const screen: Screen = {
    session() {
      const route = ui.router.current();
      return route.type === "session"
        ? (data.session.get(route.sessionID) ?? { id: route.sessionID })
        : undefined;
    },
    childrenOf: async (parentID) => (await client.session.list({ parentID, limit: MAX_SUBAGENTS })).data,
    confirm(message) {
      const answer = ui.dialog.confirm({
        title: PROVIDER_NAME,
        message,
        label: { confirm: "Steer", cancel: "Close" },
      });
      ui.dialog.set({ size: "large" });
      return answer;
    },
    select: (options) => ui.dialog.select({ title: PROVIDER_NAME, options }),
    toast: ({ level, message }) =>
      ui.toast.show({ title: PROVIDER_NAME, message, variant: level, duration: TOAST_MS }),
    async send(session, text) {
      screen.toast((await rpc.steer({ ...(session && { session }), text }, at(session))) as Notice);
      if (!session) return refreshWaiting();
      // Early versions show new metadata only when they next load the session.
      data.session.invalidate(session);
      data.session.sync(session).catch(() => {});
    },
  };

  function run(text = ""): void {
    if (checkArguments(screen, text)) void runCommand(screen, text);
    // The host clears the prompt, which may have held a whole request after the command.
    else setTimeout(() => renderer.currentFocusedEditor?.insertText(`/${COMMAND.slash} ${text}`));
  }

  const badgeOf = (id: string | undefined): string =>
    badge(id ? statusIn(data.session.get(id)?.metadata, id) : { steering: waiting() });
  const { id, title, slash } = COMMAND;
  const stops = [
    ui.slot({
      append: "prompt.footer.status",
      render: (input) => liveText(() => badgeOf(input.sessionID), theme.text.base),
    }),
    ui.slot({
      append: "app",
      // A layer belongs to a mounted component.
      render: () =>
        keymap.layer(() => ({
          mode: "global",
          commands: [{ id, title, slash: { name: slash, arguments: true }, palette: true, run }],
        })),
    }),
    rpc.events.on("notice", (event) => screen.toast(event.data as unknown as Notice)),
    rpc.events.on("taken", refreshWaiting),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}
