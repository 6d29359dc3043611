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
import { errorLabel, UserFacingError } from "../../errors.ts";
import { readText } from "../../settings/files.ts";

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

/** Throws unless the file is the user's to change. Replacing it would succeed even where writing to it would not. */
export function checkWritable({ path }: FileChange): void {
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
export function applyChanges(changes: readonly FileChange[]): void {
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
