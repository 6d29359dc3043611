import { diff, styleText } from "node:util";
import { parse } from "jsonc-parser";
import { createTerminalRedactor } from "../../redaction/redactor.ts";
import { findCredentials } from "../shared/find-credentials.ts";
import { printable } from "../shared/terminal.ts";
import type { FileChange } from "./file-changes.ts";

const MAX_SHOWN_CHARS = 400;
/** A key's name with a reference, which is no secret. The group keeps it among the parts of a split. */
const REFERENCE = /("\w+": "\{env:\w+\}")/;

export function showChanges(changes: readonly FileChange[]): void {
  console.log(changes.map(describeChange).join("\n\n"));
}

/** The changed lines alone. A line that only gains a comma may hold a key, so secrets are masked. */
function describeChange({ path, before = "", after }: FileChange): string {
  const heading = styleText("bold", printable(path));
  if (after === undefined) return `${heading}\nThe file is deleted, as it holds nothing else.`;
  const credentials = findCredentials([parse(before), process.env]);
  const redactor = createTerminalRedactor(() => credentials);
  const masked = (line: string): string =>
    line
      .replaceAll("\t", "  ")
      .split(REFERENCE)
      .map((part) => (REFERENCE.test(part) ? part : redactor.excerpt(part, MAX_SHOWN_CHARS)))
      .join("");
  const lines = diff(before.split(/\r?\n/), after.split(/\r?\n/)).flatMap(([sign, line]) =>
    sign === 0
      ? []
      : styleText(sign < 0 ? "green" : "red", `${sign < 0 ? "+" : "-"} ${printable(masked(line))}`),
  );
  return [heading, ...lines].join("\n");
}
