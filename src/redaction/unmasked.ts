import type { Redactor } from "../routing/evidence/redactor.ts";
import { excerpt } from "./excerpt.ts";

const shorten = (text: string, limit: number): string => excerpt(text, limit, () => []);

/** Shortens without masking, for a classifier that runs in this process. It loads no secret rules. */
export const UNMASKED: Redactor = {
  excerpt: shorten,
  excerptCall: (text, limit) => ({ text: shorten(text, limit), showsCredentials: false }),
  withhold: (output) => output,
};
