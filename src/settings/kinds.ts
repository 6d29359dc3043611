import * as z from "zod";
import { isLoopback } from "./address.ts";
import { absolutePath, SWITCH } from "./paths.ts";
import type { Route } from "./route.ts";

/** A kind of value. Each takes what JSON holds and also what a person types into a variable. */
export interface Kind<T> {
  /** Completes "must be …". */
  readonly accepts: string;
  readonly schema: z.ZodType<T>;
  /** An empty value is most likely a reference that could not be filled. */
  readonly isKey?: boolean;
}

function fromText<T>(convert: (text: string) => unknown, schema: z.ZodType<T>): z.ZodType<T> {
  return z.preprocess((value) => (typeof value === "string" ? convert(value.trim()) : value), schema);
}

export function oneOf<const T extends readonly string[]>(choices: T): Kind<T[number]> {
  return {
    accepts: `one of ${choices.join(", ")}`,
    schema: fromText((text) => text.toLowerCase(), z.enum(choices)),
  };
}

export function integer(min: number, max: number): Kind<number> {
  return {
    accepts: `a whole number from ${min} to ${max}`,
    schema: fromText((text) => (/^\d+$/.test(text) ? Number(text) : text), z.int().min(min).max(max)),
  };
}

export const flag: Kind<boolean> = {
  accepts: "true or false",
  schema: fromText((text) => SWITCH.get(text.toLowerCase()), z.boolean()),
};

export const word: Kind<string> = {
  accepts: "a name without spaces",
  schema: fromText((text) => text, z.string().regex(/^\S+$/)),
};

export const key: Kind<string> = {
  accepts: "a key on one line",
  isKey: true,
  schema: fromText((text) => text, z.string().regex(/^[ -~]+$/)),
};

function isSafeUrl(text: string): boolean {
  const url = URL.parse(text);
  if (!url || url.username || url.password || /[?#]/.test(text)) return false;
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url.hostname));
}

export const url: Kind<string> = {
  accepts: "an https:// URL (or http:// on loopback) with no user, password or query",
  schema: fromText((text) => text.replace(/\/+$/, ""), z.string().refine(isSafeUrl)),
};

export const storeUrl: Kind<string> = {
  accepts: "a redis://, rediss://, valkey:// or valkeys:// URL",
  schema: fromText((text) => text, z.url({ protocol: /^(?:redis|valkey)s?$/, hostname: /./ })),
};

export const path: Kind<string> = { accepts: "a path", schema: fromText(absolutePath, z.string().min(1)) };

export const pathOrOff: Kind<string | false> = {
  accepts: "a path, or false",
  schema: fromText(
    (text) => SWITCH.get(text.toLowerCase()) ?? absolutePath(text),
    z.union([z.string().min(1), z.literal(false)]),
  ),
};

const routePattern = z
  .string()
  .trim()
  .regex(/^[^\s/#]+(?:\/[^\s#]+)?$/);

export const route: Kind<Route> = {
  accepts: 'true, false, or a list of patterns such as "openai" and "anthropic/claude-opus-*"',
  schema: z.union([flag.schema, z.array(routePattern)]),
};
