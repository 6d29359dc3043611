import { createScanner, getNodeValue, type JSONPath, type Node, parseTree } from "jsonc-parser";
import {
  expandReferences,
  isThisPlugin,
  readListed,
  replaceBareReferences,
} from "../../hosts/opencode/config/files.ts";
import { SettingsError } from "../../settings/table.ts";
import { type Fields, isFields } from "../../values.ts";
import type { PluginEntry } from "../shared/user-setup.ts";

// jsonc-parser's own `modify` reformats the lines around an edit and parts comments from their lines. These edits
// only insert text, and `removeValue` takes out exactly what `setValue` put in.

/** The syntax tree, in which a bare `{env:X}` is a number of the same length. Absent if there is no value. */
export function treeOf(text: string): Node | undefined {
  const json = replaceBareReferences(text, (reference) => "1".repeat(reference.length));
  return parseTree(json, [], { allowTrailingComma: true, allowEmptyContent: true });
}

/** Of two members with one name, the last counts. */
export function nodeAt(root: Node | undefined, path: JSONPath): Node | undefined {
  return path.reduce<Node | undefined>(
    (node, key) =>
      typeof key === "number"
        ? node?.children?.[key]
        : node?.children?.findLast(
            ({ type, children }) => type === "property" && children?.[0]?.value === key,
          )?.children?.[1],
    root,
  );
}

const endOf = ({ offset, length }: Node): number => offset + length;

/** JSON on one line, and in ASCII, which suits a file in any encoding. */
function oneLine(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(oneLine).join(", ")}]`;
  if (isFields(value))
    return `{ ${Object.entries(value)
      .map(([name, each]) => member(name, each))
      .join(", ")} }`;
  const escaped = (character: string): string =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[^ -~]/g, escaped);
}

const member = (name: string, value: unknown): string => `${oneLine(name)}: ${oneLine(value)}`;

const splice = (text: string, start: number, end: number, inserted = ""): string =>
  text.slice(0, start) + inserted + text.slice(end);

const lineEndOf = (text: string): string => (text.includes("\r\n") ? "\r\n" : "\n");

/** `text` with one value set, in the file's own indentation and line ends. An index that is not there appends. */
export function setValue(text: string, path: JSONPath, value: unknown): string {
  const root = treeOf(text);
  if (!root) return setValue(`${text}${/(?:^\ufeff?|\n)$/.test(text) ? "" : lineEndOf(text)}{}`, path, value);
  const node = nodeAt(root, path);
  if (node) return splice(text, node.offset, endOf(node), oneLine(value));
  const [key = "", parentPath] = [path.at(-1), path.slice(0, -1)];
  const parent = nodeAt(root, parentPath);
  if (typeof key === "number")
    return parent?.type === "array"
      ? append(text, parent, oneLine(value))
      : setValue(text, parentPath, [value]);
  return parent?.type === "object"
    ? append(text, parent, member(key, value))
    : setValue(text, parentPath, { [key]: value });
}

function append(text: string, container: Node, item: string): string {
  const last = container.children?.at(-1);
  const start = last ? endOf(last) : container.offset + 1;
  /** The comma, comments and white space before the closing bracket. */
  const tail = text.slice(start, endOf(container) - 1);
  const lastBreak = /\r?\n[ \t]*$/.exec(tail)?.index;
  // The padding tells a list that was there, empty, from one that we made.
  if (!last && (lastBreak === undefined || (container.type === "array" && !tail.trim())))
    return splice(text, start, start, ` ${item} `);

  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const indent = last ? indentAt(text, last.offset) : indentAt(text, container.offset) + unit;
  const separator = lastBreak === undefined ? " " : lineEndOf(text) + indent;
  const at = start + (lastBreak ?? tail.trimEnd().length);
  const trailingComma = last && commaAfter(text, last) !== undefined;
  const added = splice(text, at, at, separator + item + (trailingComma ? "," : ""));
  return last && !trailingComma ? splice(added, start, start, ",") : added;
}

function indentAt(text: string, offset: number): string {
  return /^[ \t]*/.exec(text.slice(text.lastIndexOf("\n", offset) + 1, offset))?.[0] ?? "";
}

function commaAfter(text: string, node: Node): number | undefined {
  const scanner = createScanner(text, true);
  scanner.setPosition(endOf(node));
  scanner.scan();
  return text[scanner.getTokenOffset()] === "," ? scanner.getTokenOffset() : undefined;
}

/** `text` without the item or member at `path`, its comma, and its line if it had one to itself. Comments stay. */
export function removeValue(text: string, path: JSONPath): string {
  const value = nodeAt(treeOf(text), path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  if (!node) return text;
  const siblings = node.parent?.children ?? [];
  const previous = siblings[siblings.indexOf(node) - 1];
  const ownComma = commaAfter(text, node);
  const comma = ownComma ?? (previous && commaAfter(text, previous));
  const rest = comma === undefined ? text : splice(text, comma, comma + 1);
  const start = node.offset - (comma !== undefined && comma < node.offset ? 1 : 0);
  const [before, after] = [rest.slice(0, start), rest.slice(start + node.length)];

  const lineStart = before.lastIndexOf("\n");
  const startsLine = lineStart !== -1 && !before.slice(lineStart).trim();
  if (startsLine && /^[ \t]*\r?\n/.test(after)) return before.slice(0, lineStart).replace(/\r$/, "") + after;
  if (startsLine || (!previous && siblings.length > 1)) return before + after.replace(/^[ \t]+/, "");
  return before.replace(/ $/, "") + (previous ? after : after.replace(/^ /, ""));
}

type ListName = PluginEntry["list"];

/** The plugin's last entry in the text itself. Its place in the parsed list may differ, after a bare `{env:X}`. */
function findEntry(path: string, text: string, list: ListName): { index: number; node: Node } | undefined {
  const items = nodeAt(treeOf(text), [list])?.children ?? [];
  const index = items.findLastIndex((node) =>
    isThisPlugin(expandReferences(readListed(getNodeValue(node)).spec, path, process.env), path),
  );
  const node = items[index];
  return node && { index, node };
}

/** A file's text with the plugin in `list`, and `options` set on its entry. An entry keeps its spec unless given one. */
export function withPlugin(
  { path, text, list }: { readonly path: string; readonly text: string; readonly list: ListName },
  spec: { readonly given: string | undefined; readonly fallback: string },
  options: Fields,
): string {
  const entryFor = (name: string): unknown => {
    if (Object.keys(options).length === 0) return name;
    return list === "plugins" ? { package: name, options } : [name, options];
  };
  const found = findEntry(path, text, list);
  if (!found) {
    const type = nodeAt(treeOf(text), [list])?.type;
    if (type && type !== "array") throw new SettingsError(`"${list}" in ${path} must be written as a list.`);
    return setValue(text, [list, -1], entryFor(spec.given ?? spec.fallback));
  }

  const place = [list, found.index];
  const current: unknown = getNodeValue(found.node);
  const listed = readListed(current);
  if (typeof current === "string") {
    const entry = entryFor(spec.given ?? current);
    return entry === current ? text : setValue(text, place, entry);
  }
  const [specKey, optionsKey] = isFields(current) ? ["package", "options"] : [0, 1];
  return Object.entries(options).reduce(
    (edited, [name, value]) =>
      listed.options[name] === value ? edited : setValue(edited, [...place, optionsKey, name], value),
    spec.given && spec.given !== listed.spec ? setValue(text, [...place, specKey], spec.given) : text,
  );
}

/** A file's text with no entry for the plugin. */
export function withoutPlugin(path: string, text: string): string {
  for (const list of ["plugin", "plugins"] as const) {
    const found = findEntry(path, text, list);
    if (found)
      return withoutPlugin(
        path,
        removeValue(text, isOnlyForUs(text, found.node) ? [list] : [list, found.index]),
      );
  }
  return text;
}

/**
 * Whether a list should go with its entry. One that was there before stays, if only because an empty list hides
 * another file's. `setValue` pads an entry in such a list with a space on each side.
 */
function isOnlyForUs(text: string, entry: Node): boolean {
  const list = entry.parent ?? entry;
  const [before, after] = [
    text.slice(list.offset + 1, entry.offset),
    text.slice(endOf(entry), endOf(list) - 1),
  ];
  return (
    /^\s*,?\s*$/.test(before + after) &&
    list.children?.length === 1 &&
    !(before === " " && after.startsWith(" "))
  );
}
