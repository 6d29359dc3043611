export const EFFORTS = ["none", "low", "medium", "high", "xhigh", "max"] as const;

export type Effort = (typeof EFFORTS)[number];

export function isEffort(value: unknown): value is Effort {
  return EFFORTS.includes(value as Effort);
}

export function rank(effort: Effort): number {
  return EFFORTS.indexOf(effort);
}

/** `effort`, or the nearer end of `allowed`, which is an unbroken rising run of the scale. */
export function clamp(effort: Effort, allowed: readonly Effort[]): Effort {
  return allowed.find((each) => rank(each) >= rank(effort)) ?? allowed.at(-1) ?? effort;
}

/** The part of `offered` between two bounds. Never empty: a bound outside it moves to its nearer end. */
export function between(min: Effort, max: Effort, offered: readonly Effort[]): readonly Effort[] {
  return offered.slice(offered.indexOf(clamp(min, offered)), offered.indexOf(clamp(max, offered)) + 1);
}

/** The one of `available` that is closest to `effort`. Between two that are as close, the one nearer `toward`. */
export function nearest(effort: Effort, available: readonly Effort[], toward: Effort): Effort | undefined {
  const distance = (a: Effort, b: Effort): number => Math.abs(rank(a) - rank(b));
  return available.toSorted(
    (a, b) => distance(a, effort) - distance(b, effort) || distance(a, toward) - distance(b, toward),
  )[0];
}

/** What routing needs to know about a model. */
export interface Model {
  readonly id: string;
  /** The efforts that it accepts, in rising order. */
  readonly efforts: readonly Effort[];
  /** The effort that it runs at when a request states none. */
  readonly defaultEffort: Effort;
}
