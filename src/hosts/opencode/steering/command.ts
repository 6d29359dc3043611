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
