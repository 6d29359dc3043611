import type { Steering, SteeringCommand } from "./command.ts";

/** What a conversation's latest step shows about how a command will work out. */
export interface Outlook {
  readonly claude: boolean;
  readonly routed: boolean;
}

function confirmation(command: SteeringCommand, busy: boolean): string {
  switch (command.kind) {
    case "effort":
      return `${busy ? "The rest of this turn" : "The next turn"} runs at ${command.effort}.`;
    case "cap":
      return `This conversation and its subagents run at ${command.effort} or lower.`;
    case "floor":
      return `This conversation and its subagents run at ${command.effort} or higher.`;
    case "off":
      return "Routing is off for this conversation, which runs at your own effort.";
    case "on":
      return "All that /jev had set is cleared.";
  }
}

function caveat(
  { kind }: SteeringCommand,
  { off }: Steering,
  outlook: Outlook | undefined,
): string | undefined {
  const bound = kind === "cap" || kind === "floor";
  if (bound && off) return "But routing is off: use /jev on, then set it again.";
  if (bound && outlook?.routed === false) return "But it binds only routed steps, and the last one was not.";
  return outlook?.claude ? "On Claude, a change waits for your next prompt." : undefined;
}

/** The reply to a command: what it does, and anything that stands in its way. */
export function acknowledge(
  command: SteeringCommand,
  steering: Steering,
  outlook: Outlook | undefined,
  busy: boolean,
): string {
  return [confirmation(command, busy && !outlook?.claude), caveat(command, steering, outlook) ?? []]
    .flat()
    .join(" ");
}
