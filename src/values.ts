export type Fields = Readonly<Record<string, unknown>>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `value` if it is an object, else an empty one, so that a path into unchecked JSON never throws. */
export function fields(value: unknown): Fields {
  return isFields(value) ? value : {};
}

/** `value` if it is an array, else an empty one. */
export function array(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function string(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function count(value: unknown): number | null {
  return Number.isSafeInteger(value) && (value as number) >= 0 ? (value as number) : null;
}

/** Merges objects at every depth. Later layers win. */
export function merge(...layers: readonly unknown[]): Fields {
  const merged: Record<string, unknown> = {};
  for (const [name, value] of layers.flatMap((layer) => Object.entries(fields(layer)))) {
    if (value !== undefined) merged[name] = isFields(value) ? merge(merged[name], value) : value;
  }
  return merged;
}

export function parseFields(text: string): Fields | undefined {
  try {
    return fields(JSON.parse(text));
  } catch {
    return undefined;
  }
}
