import { KEY_HEADERS, withoutScheme } from "../../catalogue/providers.ts";

/** The keys that a request carries. Some clients send two. */
export function credentialsIn(headers: Headers): string[] {
  return KEY_HEADERS.flatMap((name) => withoutScheme(headers.get(name)) || []);
}
