/** Which of the user's own models are routed: all, none, or those that match a pattern. */
export type Route = boolean | readonly string[];

/** A pattern without a slash names a provider. `*` stands for any text, and letter case is ignored. */
export function matchesRoute(given: Route | undefined, provider: string, model: string): boolean {
  if (typeof given !== "object") return given === true;
  return given.some((each) =>
    matches(each.toLowerCase(), (each.includes("/") ? `${provider}/${model}` : provider).toLowerCase()),
  );
}

function matches(glob: string, name: string): boolean {
  const [first = "", ...rest] = glob.split("*");
  const last = rest.pop();
  if (last === undefined) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = name.indexOf(part, at);
    if (found === -1) return false;
    at = found + part.length;
  }
  return name.slice(at).endsWith(last);
}
