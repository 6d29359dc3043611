/** Every header in which a client of one of the wires sends its key. */
export const CREDENTIAL_HEADERS = ["x-api-key", "authorization"] as const;

export function withoutScheme(value: string | string[] | null | undefined): string | undefined {
  return value?.toString().replace(/^bearer\s+/i, "");
}

export function credentialIn(
  header: (name: string) => string | string[] | null | undefined,
): string | undefined {
  return withoutScheme(CREDENTIAL_HEADERS.map(header).find(Boolean));
}
