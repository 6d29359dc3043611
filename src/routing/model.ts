import type { Effort } from "./effort.ts";

/** What routing needs to know about a model. */
export interface Model {
  readonly id: string;
  /** The efforts that it accepts, in rising order. */
  readonly efforts: readonly Effort[];
  /** The effort that it runs at when a request states none. */
  readonly defaultEffort: Effort;
}
