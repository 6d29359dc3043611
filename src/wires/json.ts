import { MalformedRequestError, RejectedRequestError } from "../errors.ts";

/** The bytes of one JSON value. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Replaces a span with text. An empty span inserts. */
export interface Splice extends Span {
  readonly text: string;
}

export const MAX_DEPTH = 256;
/** In one list or one value. Parsed, a tiny value takes tens of times its bytes, so size alone is no bound. */
export const MAX_VALUES = 250_000;

const QUOTE = 0x22;
const COMMA = 0x2c;
const COLON = 0x3a;
const BACKSLASH = 0x5c;
export const OPEN_ARRAY = 0x5b;
const CLOSE_ARRAY = 0x5d;
export const OPEN_OBJECT = 0x7b;
const CLOSE_OBJECT = 0x7d;

function malformed(at: number): RejectedRequestError {
  return new MalformedRequestError(
    "invalid_json",
    `The request body is not valid JSON, at or just after byte ${at}.`,
  );
}

function tooMany(): RejectedRequestError {
  return new RejectedRequestError(
    "too_many_values",
    `A part of the request body holds more than ${MAX_VALUES} values.`,
  );
}

function isSpace(byte: number | undefined): boolean {
  return byte === 0x20 || byte === 0x0a || byte === 0x0d || byte === 0x09;
}

function skipSpace(bytes: Buffer, from: number): number {
  let at = from;
  while (isSpace(bytes[at])) at++;
  return at;
}

function stringEnd(bytes: Buffer, start: number): number {
  // Nearly all of a request is inside strings, and the native search crosses them far faster than a loop.
  for (let at = bytes.indexOf(QUOTE, start + 1); at !== -1; at = bytes.indexOf(QUOTE, at + 1)) {
    let escapes = 0;
    while (bytes[at - 1 - escapes] === BACKSLASH) escapes++;
    // In `\\"` the backslash is escaped and the quote is not.
    if (escapes % 2 === 0) return at + 1;
  }
  throw malformed(start);
}

/** Where the value at `start` ends. It checks only the nesting: `parse` checks the rest. */
export function valueEnd(bytes: Buffer, start: number): number {
  let depth = 0;
  let values = 0;
  let at = start;
  while (at < bytes.length) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      at = stringEnd(bytes, at);
      if (depth === 0) return at;
      continue;
    }
    if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      if (++values > MAX_VALUES) throw tooMany();
      if (++depth > MAX_DEPTH) {
        throw new RejectedRequestError(
          "nesting_too_deep",
          `The request body nests more than ${MAX_DEPTH} levels deep.`,
        );
      }
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      if (depth <= 1) return at + depth;
      depth--;
    } else if (depth === 0 && (byte === COMMA || isSpace(byte))) return at;
    else if (byte === COMMA && ++values > MAX_VALUES) throw tooMany();
    at++;
  }
  throw malformed(start);
}

export function parse(bytes: Buffer, { start, end }: Span): unknown {
  try {
    return JSON.parse(bytes.toString("utf8", start, end));
  } catch {
    // The parser's own message would quote the user's text.
    throw malformed(start);
  }
}

/** Walks what follows an opening bracket, or the element that ends at `from`. Returns the list's end. */
function walk(
  bytes: Buffer,
  from: number,
  first: boolean,
  close: number,
  visit: (start: number) => number,
): number {
  let at = skipSpace(bytes, from);
  for (let count = 0; bytes[at] !== close; count++) {
    if (count > MAX_VALUES) throw tooMany();
    if (count > 0 || !first) {
      if (bytes[at] !== COMMA) throw malformed(at);
      at = skipSpace(bytes, at + 1);
    }
    at = skipSpace(bytes, visit(at));
  }
  return at + 1;
}

/**
 * Visits the elements of the array at `start`, or only those after the one that ends at `resume`.
 * Returns the array's end.
 */
export function elements(bytes: Buffer, start: number, visit: (span: Span) => void, resume?: number): number {
  return walk(bytes, resume ?? start + 1, resume === undefined, CLOSE_ARRAY, (at) => {
    const span = { start: at, end: valueEnd(bytes, at) };
    visit(span);
    return span.end;
  });
}

export interface Members extends Span {
  /** Where each value lies. As in `JSON.parse`, the last of two equal names wins. */
  readonly values: ReadonlyMap<string, Span>;
}

/** Finds the members of the object at `start`. `endOf` crosses each value, and may read it on the way. */
export function members(
  bytes: Buffer,
  start: number,
  endOf: (name: string, start: number) => number = (_, at) => valueEnd(bytes, at),
): Members {
  const values = new Map<string, Span>();
  const end = walk(bytes, start + 1, true, CLOSE_OBJECT, (at) => {
    if (bytes[at] !== QUOTE) throw malformed(at);
    const nameEnd = stringEnd(bytes, at);
    const name = parse(bytes, { start: at, end: nameEnd }) as string;
    const colon = skipSpace(bytes, nameEnd);
    if (bytes[colon] !== COLON) throw malformed(colon);
    const valueStart = skipSpace(bytes, colon + 1);
    const span = { start: valueStart, end: endOf(name, valueStart) };
    values.set(name, span);
    return span.end;
  });
  return { start, end, values };
}

/** The members of a whole body, which must be one object. */
export function document(bytes: Buffer, endOf: (name: string, start: number) => number): Members {
  const bom = bytes[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? 3 : 0;
  const start = skipSpace(bytes, bom);
  if (bytes[start] !== OPEN_OBJECT)
    throw new MalformedRequestError("invalid_json", "The request body must be a JSON object.");
  const found = members(bytes, start, endOf);
  if (skipSpace(bytes, found.end) < bytes.length) throw malformed(found.end);
  return found;
}

export function insert(at: number, text: string): Splice {
  return { start: at, end: at, text };
}

/** Sets one member of an object to `json`. A new member goes last, which leaves earlier bytes in place. */
export function setMember(object: Members, name: string, json: string): Splice {
  const span = object.values.get(name);
  if (span) return { ...span, text: json };
  return insert(object.end - 1, `${object.values.size > 0 ? "," : ""}"${name}":${json}`);
}

/** Removes one member of an object, with a comma beside it. The name must hold no quote. */
export function removeMember(bytes: Buffer, object: Members, name: string): Splice[] {
  const value = object.values.get(name);
  if (!value) return [];
  const nameStart = bytes.lastIndexOf(QUOTE, bytes.lastIndexOf(QUOTE, value.start - 1) - 1);
  if (nameStart > skipSpace(bytes, object.start + 1))
    return [{ start: bytes.lastIndexOf(COMMA, nameStart), end: value.end, text: "" }];
  const next = skipSpace(bytes, value.end);
  return [{ start: nameStart, end: bytes[next] === COMMA ? next + 1 : value.end, text: "" }];
}

/** Inserts `json` into an array before element number `index`, or last. */
export function insertElement(array: Span, spans: readonly Span[], index: number, json: string): Splice {
  const [next, last] = [spans[index], spans.at(-1)];
  if (next) return insert(next.start, `${json},`);
  return last ? insert(last.end, `,${json}`) : insert(array.start + 1, json);
}

/** The edited bytes of `span`, as views of the original with the new text between them. */
export function splice(bytes: Buffer, span: Span, edits: readonly Splice[]): Buffer[] {
  const pieces: Buffer[] = [];
  let at = span.start;
  for (const edit of edits.toSorted((a, b) => a.start - b.start)) {
    pieces.push(bytes.subarray(at, edit.start), Buffer.from(edit.text));
    at = edit.end;
  }
  pieces.push(bytes.subarray(at, span.end));
  return pieces;
}
