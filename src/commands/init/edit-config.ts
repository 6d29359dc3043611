import { existsSync, mkdirSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { diff, styleText } from "node:util";
import { applyEdits, type JSONPath, modify, parse } from "jsonc-parser";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { createRedactor } from "../../redaction/redactor.ts";
import { findCredentials } from "../shared/find-credentials.ts";
import { printable } from "../shared/terminal.ts";

const MAX_SHOWN_CHARS = 400;

export interface FileChange {
  readonly path: string;
  readonly before: string;
  readonly after: string;
}

/** `text` with one value set, in the file's own indentation and line ends. An index of -1 appends. */
export function setValue(text: string, path: JSONPath, value: unknown): string {
  const bom = text.startsWith("\ufeff") ? "\ufeff" : "";
  const json = text.slice(bom.length) || "{}\n";
  const indent = /^[ \t]+(?=")/m.exec(json)?.[0] ?? "  ";
  const formattingOptions = {
    insertSpaces: !indent.startsWith("\t"),
    tabSize: indent.length,
    eol: json.includes("\r\n") ? "\r\n" : "\n",
  };
  // A new member goes first. After the last one, it would come between that and its comment.
  const getInsertionIndex = (names: string[]): number => (names[0] === "$schema" ? 1 : 0);
  return bom + applyEdits(json, modify(json, path, value, { formattingOptions, getInsertionIndex }));
}

/** The changed lines alone. A line that only gains a comma may hold a key, so secrets are masked. */
export function describeChange({ path, before, after }: FileChange): string {
  const credentials = findCredentials([parse(before), process.env]);
  const redactor = createRedactor(() => credentials);
  const masked = (line: string): string =>
    /^\s*"\w+": "\{env:\w+\}",?$/.test(line) ? line : redactor.excerpt(line, MAX_SHOWN_CHARS);
  const lines = diff(before.split(/\r?\n/), after.split(/\r?\n/)).flatMap(([sign, line]) =>
    sign === 0
      ? []
      : styleText(
          sign < 0 ? "green" : "red",
          `${sign < 0 ? "+" : "-"} ${printable(masked(line.replaceAll("\t", "  ")))}`,
        ),
  );
  return [styleText("bold", printable(path)), ...lines].join("\n");
}

/** Replaces the file in one move, so that a full disk leaves the old one. A link stays a link. */
export function save({ path, after }: FileChange): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const temporary = `${target}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(target), { recursive: true });
    writeFileSync(temporary, after, { mode: statSync(target, { throwIfNoEntry: false })?.mode });
    renameSync(temporary, target);
  } catch (error) {
    if (existsSync(temporary)) rmSync(temporary);
    throw new UserFacingError(
      "unwritable",
      `${path} cannot be written (${errorLabel(error)}), and is unchanged.`,
    );
  }
}
