import { EFFORTS, type Effort, isEffort, rank } from "../../../routing/effort.ts";

/** What can follow `/jev`. */
export type SteeringCommand =
  { readonly kind: "effort" | "cap" | "floor"; readonly effort: Effort } | { readonly kind: "off" | "on" };

/** What `/jev` has set for one conversation. It is stored, and is empty when nothing is set. */
export interface Steering {
  /** The effort of one turn. */
  readonly effort?: Effort | undefined;
  /** That turn has begun, so `effort` ends with it. */
  readonly begun?: boolean | undefined;
  readonly cap?: Effort | undefined;
  readonly floor?: Effort | undefined;
  readonly off?: boolean | undefined;
}

export const USAGE = `Use /jev <effort>, /jev cap <effort>, /jev floor <effort>, /jev off or /jev on. The efforts are ${EFFORTS.join(", ")}.`;

/** Reads the text after `/jev`, in any letter case and spacing. Yields nothing if it is no command. */
export function parseCommand(text: string): SteeringCommand | undefined {
  const [first, second, third] = text.trim().toLowerCase().split(/\s+/, 3);
  if (third !== undefined) return undefined;
  if (first === "cap" || first === "floor")
    return isEffort(second) ? { kind: first, effort: second } : undefined;
  if (second !== undefined) return undefined;
  if (first === "off" || first === "on") return { kind: first };
  return isEffort(first) ? { kind: "effort", effort: first } : undefined;
}

/** Where a cap and a floor would cross, the later one replaces the earlier. */
export function applyCommand(steering: Steering, command: SteeringCommand): Steering {
  const { cap, floor } = steering;
  switch (command.kind) {
    case "on":
      return {};
    case "off":
      return { off: true };
    case "effort":
      return { ...steering, effort: command.effort, begun: undefined };
    case "cap":
      return {
        ...steering,
        cap: command.effort,
        floor: floor && rank(floor) > rank(command.effort) ? undefined : floor,
      };
    case "floor":
      return {
        ...steering,
        floor: command.effort,
        cap: cap && rank(cap) < rank(command.effort) ? undefined : cap,
      };
  }
}

export function isSteered({ effort, cap, floor, off }: Steering): boolean {
  return Boolean(effort ?? cap ?? floor ?? off);
}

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
