import { getNodeValue, type Node } from "jsonc-parser";
import { SettingsError } from "../../settings/table.ts";
import { type Fields, isFields } from "../../values.ts";
import { expandReferences, isThisPlugin, type PluginEntry, readListed } from "../shared/opencode-config.ts";
import { endOf, nodeAt, removeValue, setValue, treeOf } from "./edit-json.ts";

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
