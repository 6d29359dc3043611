import { between, clamp, EFFORTS, type Effort, isEffort, type Model, rank } from "../effort.ts";

// A configured effort sets the range that the router chooses from. A typed one overrides that choice.

/** An end that is not set has its default. */
export interface EffortBounds {
  readonly min?: Effort | undefined;
  readonly max?: Effort | undefined;
}

/** All that the user has said about effort, for one step. */
export interface EffortWishes {
  readonly model: Model;
  /** The effort that the client states or is configured with. It may be one that we do not know. */
  readonly stated?: string | undefined;
  /** The user has typed that one: as a variant, on a command line, or as a change in mid-conversation. */
  readonly statedIsTyped?: boolean | undefined;
  readonly baseEffort?: Effort | undefined;
  /** From `[jev <effort>]` in the prompt. */
  readonly tag?: Effort | undefined;
  /** From `/jev <effort>` or a header. */
  readonly command?: Effort | undefined;
  /** From `/jev floor` and `/jev cap`, which bind a variant too. */
  readonly commandBounds?: EffortBounds | undefined;
  readonly bounds: EffortBounds;
  readonly asksForThought?: boolean | undefined;
  /** A subscription's window has reached `saveQuotaAt`. */
  readonly savesQuota?: boolean | undefined;
}

export interface EffortChoices {
  /** What would run without the router. */
  readonly own: string;
  /** What must run, whatever the classifier says. */
  readonly typed: string | undefined;
  /** `typed` comes from a `[jev <effort>]` tag. */
  readonly isTagged: boolean;
  /** What the router may choose from otherwise, in rising order. Never empty for a model that can be routed. */
  readonly range: readonly Effort[];
}

/** Effort above `high` buys little and costs much, so the router goes there only for a user who is there already. */
const DEFAULT_CEILING: Record<Effort, Effort> = {
  none: "low",
  low: "medium",
  medium: "high",
  high: "high",
  xhigh: "xhigh",
  max: "max",
};

export function whichEffort(wishes: EffortWishes): EffortChoices {
  const { model, stated, statedIsTyped, baseEffort, tag, command, commandBounds, bounds } = wishes;
  const own = stated ?? (baseEffort ? clamp(baseEffort, model.efforts) : model.defaultEffort);
  const level = isEffort(own) ? own : model.defaultEffort;

  const usual = DEFAULT_CEILING[level];
  const ceiling = wishes.asksForThought ? (EFFORTS[rank(usual) + 1] ?? usual) : usual;
  // A user who runs without reasoning must not pay for a floor that nobody asked for.
  const floor = level === "none" ? level : "low";
  // A default gives way to a bound that is set: with `min: "max"` the ceiling is `max` too.
  const withinBounds = effortsWithin(bounds);
  const min = bounds.min ?? clamp(floor, withinBounds);
  const max = bounds.max ?? clamp(ceiling, withinBounds);
  const quotaCeiling = EFFORTS[Math.max(rank(level) - 1, rank("low"))] ?? max;
  const range = between(
    min,
    wishes.savesQuota ? clamp(quotaCeiling, effortsWithin({ min, max })) : max,
    model.efforts,
  );

  const typedOwn = isEffort(own) && commandBounds ? clamp(own, effortsWithin(commandBounds)) : own;
  const typed = tag ?? command ?? (statedIsTyped ? typedOwn : undefined);
  return {
    own,
    typed: isEffort(typed) && typed !== own ? clamp(typed, model.efforts) : typed,
    isTagged: Boolean(tag),
    range,
  };
}

export function effortsWithin({ min = "none", max = "max" }: EffortBounds): readonly Effort[] {
  return between(min, max, EFFORTS);
}
