import { isUtf8 } from "node:buffer";
import {
  accessSync,
  chmodSync,
  constants,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { diff, styleText } from "node:util";
import { parse } from "jsonc-parser";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { createTerminalRedactor } from "../../redaction/redactor.ts";
import { readText } from "../../settings/files.ts";
import { confirm, findCredentials, printable } from "../shared/terminal.ts";

/** An edit to one file. A side that is absent has no such file. */
export interface FileChange {
  readonly path: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
  /** Latin-1 maps every byte to a character and back, so a file that is not UTF-8 keeps its bytes too. */
  readonly encoding: "utf8" | "latin1";
}

/** Reads a file into a change whose two sides are still equal. An edit then replaces `after`. */
export function readForEdit(path: string): FileChange {
  // `readText` throws a clear error for a file that cannot be read.
  if (!readText(path) && !existsSync(path))
    return { path, before: undefined, after: undefined, encoding: "utf8" };
  const bytes = readFileSync(path);
  const encoding = isUtf8(bytes) ? "utf8" : "latin1";
  return { path, before: bytes.toString(encoding), after: bytes.toString(encoding), encoding };
}

export const isChange = ({ before, after }: FileChange): boolean => before !== after;

/** What a new file starts as. `init --remove` deletes a file that is left as exactly this. */
export const NEW_FILE = "{\n}\n";

/** Shows the changes, has `explain` say what they mean, asks, and makes them. False under `--dry-run`. */
export async function offerChanges(
  changes: readonly FileChange[],
  { yes, dryRun }: { readonly yes?: boolean; readonly dryRun?: boolean },
  explain: () => void,
): Promise<boolean> {
  console.log(`${changes.map(describeChange).join("\n\n")}\n`);
  explain();
  changes.forEach(checkWritable);
  if (dryRun) return false;
  await confirm("Write this?", yes);
  applyChanges(changes);
  return true;
}

const MAX_SHOWN_CHARS = 400;
/** A key's name with a reference, which is no secret. The group keeps it among the parts of a split. */
const REFERENCE = /("\w+": "\{env:\w+\}")/;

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

/** Throws unless the file is the user's to change. Replacing it would succeed even where writing to it would not. */
function checkWritable({ path }: FileChange): void {
  const refuse = (problem: string): never => {
    throw new UserFacingError("unwritable", `${path} ${problem}. Nothing was changed.`);
  };
  if (!existsSync(path)) {
    if (isLink(path)) refuse("is a link to a file that does not exist. Fix or remove the link");
    return;
  }
  try {
    accessSync(path, constants.W_OK);
    // The superuser passes that test whatever the mode.
    if (statSync(path).mode & 0o222) return;
  } catch {}
  refuse("is read-only. Make it writable, or make the change above where the file comes from");
}

export function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}

/** Makes all of the changes, or none. */
function applyChanges(changes: readonly FileChange[]): void {
  const edited = changes.find(({ path, before }) => readForEdit(path).before !== before);
  if (edited)
    throw new UserFacingError("changed", `${edited.path} has changed meanwhile, so it was left as it is.`);
  for (const [index, change] of changes.entries()) {
    try {
      save(change);
    } catch (error) {
      undoChanges(changes.slice(0, index));
      throw new UserFacingError(
        "unwritable",
        `${change.path} cannot be written (${errorLabel(error)}). Nothing was changed.`,
      );
    }
  }
}

export function undoChanges(changes: readonly FileChange[]): void {
  applyChanges(changes.map((change) => ({ ...change, before: change.after, after: change.before })));
}

/** A link stays a link. */
function save({ path, after, encoding }: FileChange): void {
  const target = existsSync(path) ? realpathSync(path) : path;
  const stats = existsSync(target) ? statSync(target) : undefined;
  // A new file would lose the old one's other names, or its owner.
  const inPlace = stats && (stats.nlink > 1 || stats.uid !== (process.getuid?.() ?? stats.uid));
  if (after === undefined) rmSync(path);
  else if (inPlace) writeFileSync(target, after, encoding);
  else replaceFile(target, Buffer.from(after, encoding), stats?.mode);
}

/** In one move, so that a full disk leaves the old file. */
function replaceFile(path: string, bytes: Buffer, mode: number | undefined): void {
  const temporary = `${path}.${process.pid}.tmp`;
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(temporary, bytes, { mode });
    // The umask has been applied to that mode.
    if (mode !== undefined) chmodSync(temporary, mode);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}
