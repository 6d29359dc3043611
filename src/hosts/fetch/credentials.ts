import { KEY_HEADERS } from "../../catalogue/providers.ts";

export function withoutScheme(value: string | string[] | null | undefined): string | undefined {
  return value?.toString().replace(/^bearer\s+/i, "");
}

/** The keys that a request carries. Some clients send two. */
export function credentialsIn(headers: Headers): string[] {
  return KEY_HEADERS.flatMap((name) => withoutScheme(headers.get(name)) || []);
}
