const SECRET_NAME = /key|token|secret|password|authorization/i;
const SHORTEST_SECRET = 8;

function secretsIn(value: unknown, name = ""): string[] {
  if (typeof value === "string")
    return SECRET_NAME.test(name) && value.length >= SHORTEST_SECRET ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, each]) => secretsIn(each, key));
}

/** Hides the keys that `sources` hold, since an upstream's error or an agent's command may echo one. */
export function masking(sources: readonly unknown[]): (text: string) => string {
  const secrets = secretsIn(sources).sort((a, b) => b.length - a.length);
  return (text) =>
    secrets
      .reduce((masked, secret) => masked.replaceAll(secret, "[key]"), text)
      .replace(/\b(?:sk-|eyJ)[\w.*-]{16,}/g, "[key]");
}
