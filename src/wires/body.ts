import { Refusal } from "../routing/refusal.ts";
import { document, elements, type Members, OPEN_ARRAY, parse, type Span, valueEnd } from "./json.ts";
import { type Fields, isFields } from "./values.ts";

/** A request body with its history located but not held as objects. */
export interface Body<T> {
  readonly top: Members;
  /** Every top-level member, parsed, except a history that is an array. */
  readonly settings: ReadonlyMap<string, unknown>;
  readonly model: string;
  readonly history: readonly (T & Span)[];
}

/** Checks that `bytes` is a JSON request, and describes each item of its member `historyName`. */
export function readBody<T>(bytes: Buffer, historyName: string, describe: (item: Fields) => T): Body<T> {
  const settings = new Map<string, unknown>();
  let history: (T & Span)[] = [];

  const top = document(bytes, (name, start) => {
    if (name === historyName) {
      history = [];
      settings.delete(name);
    }
    if (name === historyName && bytes[start] === OPEN_ARRAY) {
      return elements(bytes, start, (span) => {
        const item = parse(bytes, span);
        if (!isFields(item))
          throw new Refusal("invalid_item", `${name}[${history.length}] must be an object.`);
        history.push({ ...describe(item), ...span });
      });
    }
    const end = valueEnd(bytes, start);
    settings.set(name, parse(bytes, { start, end }));
    return end;
  });

  const model = settings.get("model");
  if (typeof model !== "string" || model === "") {
    throw new Refusal("missing_model", 'The request body must name a "model", as a string.');
  }
  return { top, settings, model, history };
}
