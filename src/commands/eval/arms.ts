import { UserFacingError } from "../../errors.ts";
import { EFFORTS, type Effort } from "../../routing/effort.ts";
import type { Fields } from "../../values.ts";

/** One of the set-ups that a run compares, such as a fixed `high` or `routed`. */
export interface EvalArm {
  /** Unique within a run. */
  readonly name: string;
  /** What it changes in the user's plugin options. */
  readonly options: Fields;
  readonly fixed?: Effort;
  readonly auto?: boolean;
}

const ROUTED_ARMS: ReadonlyMap<string, Omit<EvalArm, "name">> = new Map([
  ["routed", { options: { predict: true } }],
  ["no-predict", { options: { predict: false } }],
  ["auto", { options: {}, auto: true }],
]);

function armOfKind(kind: string): Omit<EvalArm, "name"> {
  const fixed = EFFORTS.find((effort) => effort === kind);
  // Equal bounds pin the effort, so that a fixed arm takes the same path and is logged like the others.
  if (fixed) return { fixed, options: { baseEffort: fixed, minEffort: fixed, maxEffort: fixed, agents: {} } };
  const routed = ROUTED_ARMS.get(kind);
  if (routed) return routed;
  const known = [...EFFORTS, ...ROUTED_ARMS.keys()].join(", ");
  throw new UserFacingError("invalid_flag", `There is no arm "${kind}". The arms are ${known}.`);
}

export function readArms(list: string): EvalArm[] {
  const kinds = list
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (kinds.length < 2)
    throw new UserFacingError("invalid_flag", "--arms must name at least two arms to compare.");
  return kinds.map((kind, index) => {
    const earlier = kinds.slice(0, index).filter((each) => each === kind).length;
    return { ...armOfKind(kind), name: earlier ? `${kind}-${earlier + 1}` : kind };
  });
}

/**
 * What every arm changes, since the user's value would have an attempt run otherwise than its arm says. Without
 * `route`, a subagent on another of the user's models would be neither routed nor counted.
 */
export const COMMON_OPTIONS: Fields = { enabled: true, shadow: false, route: true, compareWith: undefined };
