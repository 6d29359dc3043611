const CREDENTIAL_NAME = /key|token|secret|password|authorization/i;
/** A shorter value is a flag or a placeholder, and masking it would hide ordinary words. */
const MIN_LENGTH = 8;

/** The strings, at any depth of settings or variables, whose names suggest a credential. For `createTerminalRedactor`. */
export function findCredentials(value: unknown, name = ""): string[] {
  if (typeof value === "string")
    return CREDENTIAL_NAME.test(name) && value.length >= MIN_LENGTH ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, each]) => findCredentials(each, key));
}
