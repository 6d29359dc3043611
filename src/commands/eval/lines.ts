import type * as z from "zod";

/** The JSON lines that fit `schema`. The last may be half written, by a process that is running or was killed. */
export function parseLines<T>(text: string, schema: z.ZodType<T>): T[] {
  return text
    .replace(/^\ufeff/, "")
    .split("\n")
    .flatMap((line) => {
      try {
        return [schema.parse(JSON.parse(line))];
      } catch {
        return [];
      }
    });
}
