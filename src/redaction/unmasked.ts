import type { Redactor } from "../routing/evidence/redactor.ts";
import { excerpt } from "./excerpt.ts";

/** Shortens without masking, for a classifier that runs in this process. It loads no secret rules. */
export const UNMASKED: Redactor = { excerpt: (text, limit) => excerpt(text, limit, () => []) };
