import { LRUCache } from "lru-cache";
import { MalformedRequestError } from "../errors.ts";
import { type Fields, fields, isFields } from "../values.ts";
import type { ModelHints } from "./http-wire.ts";
import { document, elements, type Members, OPEN_ARRAY, parse, type Span, valueEnd } from "./json.ts";
import { createRecentRequests, type RecentRequests } from "./recent-requests.ts";

/** A request body with its history located but not held as objects. */
export interface Body<T> {
  readonly top: Members;
  /** Every top-level member, parsed, except a history that is an array. */
  readonly settings: ReadonlyMap<string, unknown>;
  readonly model: string;
  readonly history: readonly (T & Span)[];
  /** One item of the history, parsed. */
  itemAt(index: number): Fields | undefined;
}

/** How one wire reads the items of its history. */
export interface HistoryFormat<Draft, T> {
  /** The top-level member that holds them. */
  readonly name: string;
  /** What the chain of hashes begins with. Items are reused only from a request with the same seed. */
  seed(model: string, hints: ModelHints): string;
  /** Takes what it needs from an item, which is then let go. */
  describe(item: Fields): Draft;
  /** Finishes an item once the seed is known: the model may be named after the history. */
  link(draft: Draft, bytes: Buffer, before: T | undefined, seed: string): T;
}

/** Members at least this large, such as `tools`, are remembered and not parsed again. */
const LARGE_BYTES = 1024;
const MAX_LARGE_BYTES = 2 << 20;
/**
 * The last new items stay parsed, because the evidence is about to read them: after a restart, the last 32 tool
 * calls with their reasoning and results. A large one would be held twice.
 */
const KEPT_ITEMS = 100;
const MAX_KEPT_BYTES = 64 << 10;

/**
 * Makes a reader that checks a JSON request and describes its history, with work in proportion to what is new.
 * The request must name its model in a top-level `model`, unless its path does.
 */
export function createBodyReader<Draft, T extends object>(
  format: HistoryFormat<Draft, T>,
): (bytes: Buffer, hints?: ModelHints) => Body<T> {
  const recent = createRecentRequests<T & Span>();
  const large = new LRUCache<string, { readonly bytes: Buffer; readonly value: unknown }>({
    maxSize: MAX_LARGE_BYTES,
    sizeCalculation: (member, name) => member.bytes.length + name.length,
  });

  function readSetting(bytes: Buffer, name: string, start: number): [value: unknown, end: number] {
    const known = large.get(name);
    if (known?.bytes.equals(bytes.subarray(start, start + known.bytes.length)))
      return [known.value, start + known.bytes.length];
    const end = valueEnd(bytes, start);
    const value = parse(bytes, { start, end });
    // A number has no closing mark, so equal bytes would not prove an equal value.
    if (end - start >= LARGE_BYTES && end - start < MAX_LARGE_BYTES && typeof value !== "number") {
      large.set(name, { bytes: Buffer.from(bytes.subarray(start, end)), value });
    }
    return [value, end];
  }

  function read(bytes: Buffer, hints: ModelHints, reuse: boolean): Body<T> {
    const settings = new Map<string, unknown>();
    const parsed = new Map<number, Fields>();
    let drafts: [Draft, Span][] = [];
    let match: ReturnType<RecentRequests<T & Span>["match"]>;

    const top = document(bytes, (name, start) => {
      if (name === format.name) {
        [drafts, match] = [[], undefined];
        settings.delete(name);
        parsed.clear();
      }
      if (name !== format.name || bytes[start] !== OPEN_ARRAY) {
        const [value, end] = readSetting(bytes, name, start);
        settings.set(name, value);
        return end;
      }
      match = reuse ? recent.match(bytes, start) : undefined;
      const known = match?.count ?? 0;
      const visit = (span: Span): void => {
        const index = known + drafts.length;
        const item = parse(bytes, span);
        if (!isFields(item))
          throw new MalformedRequestError("invalid_item", `${name}[${index}] must be an object.`);
        if (span.end - span.start <= MAX_KEPT_BYTES) parsed.set(index, item);
        parsed.delete(index - KEPT_ITEMS);
        drafts.push([format.describe(item), span]);
      };
      return elements(bytes, start, visit, match?.request.history[known - 1]?.end);
    });

    // A stored prompt names its own model, which the router cannot see.
    const model = hints.modelInPath ?? settings.get("model") ?? (settings.has("prompt") && "unknown");
    if (typeof model !== "string" || model === "") {
      throw new MalformedRequestError("missing_model", 'The request body must name a "model", as a string.');
    }
    const seed = format.seed(model, hints);
    if (match && match.request.seed !== seed) return read(bytes, hints, false);

    const history = match?.request.history.slice(0, match.count) ?? [];
    for (const [draft, span] of drafts) {
      history.push(
        Object.assign(format.link(draft, bytes.subarray(span.start, span.end), history.at(-1), seed), span),
      );
    }
    const start = top.values.get(format.name)?.start;
    if (start !== undefined && history.length > 0) recent.remember({ bytes, seed, start, history }, match);

    function itemAt(index: number): Fields | undefined {
      const span = history[index];
      return span && (parsed.get(index) ?? fields(parse(bytes, span)));
    }
    return { top, settings, model, history, itemAt };
  }

  return (bytes, hints = {}) => read(bytes, hints, true);
}
