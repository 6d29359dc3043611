import { EFFORTS } from "../../../routing/effort.ts";
import type { Notice } from "../../../routing/notices.ts";
import { emptyStatus, statusIn } from "../session/status.ts";
import { parseCommand, USAGE } from "../steering/command.ts";
import { conversationCost, type PricedSession, summary } from "./display.ts";

export const COMMAND = { id: "jev-router.summary", title: "Show and steer routed efforts", slash: "jev" };

export interface MenuOption {
  /** The text that would follow `/jev`. */
  readonly value: string;
  readonly title: string;
  readonly category: string;
}

/** What `/jev` needs from either terminal UI. */
export interface Screen {
  /** The open session, or nothing on the home screen. */
  session(): (PricedSession & { readonly metadata?: unknown }) | undefined;
  childrenOf(session: string): Promise<readonly PricedSession[]>;
  /** Shows a text, and tells whether the user went on and did not close it. */
  confirm(message: string): Promise<boolean | undefined>;
  select(options: MenuOption[]): Promise<string | undefined>;
  toast(notice: Notice): void;
  /** Hands a command to the server, whose reply is shown as a toast. */
  send(session: string | undefined, text: string): Promise<unknown>;
}

const optionsFor = (category: string, values: readonly string[]): MenuOption[] =>
  values.map((value) => ({ value, title: `/jev ${value}`, category }));

const MENU = [
  ...optionsFor("Clear all that is set, or stop routing", ["on", "off"]),
  ...optionsFor("Run this turn, or else the next, at", EFFORTS),
  ...optionsFor(
    "Keep this conversation at or below",
    EFFORTS.map((effort) => `cap ${effort}`),
  ),
  ...optionsFor(
    "Keep this conversation at or above",
    EFFORTS.map((effort) => `floor ${effort}`),
  ),
];

/** Whether `text` can follow `/jev`. If not, the user is told what can. */
export function checkArguments(screen: Screen, text: string): boolean {
  const valid = text.trim() === "" || parseCommand(text) !== undefined;
  if (!valid) screen.toast({ level: "warning", message: USAGE });
  return valid;
}

/** Runs `/jev`. With no arguments, it shows the conversation's steps and then offers the commands. */
export async function runCommand(screen: Screen, text: string): Promise<void> {
  const session = screen.session();
  if (text.trim() === "" && session) {
    const status = statusIn(session.metadata, session.id) ?? emptyStatus(session.id);
    const cost = await conversationCost(session, screen.childrenOf).catch(() => undefined);
    if (!(await screen.confirm(summary(status, cost)))) return;
  }
  const command = text.trim() || (await screen.select(MENU));
  if (!command) return;
  await screen
    .send(session?.id, command)
    .catch(() =>
      screen.toast({ level: "warning", message: "/jev did not reach the plugin, so nothing has changed." }),
    );
}
