import { existsSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { configPaths, definitionFolders } from "../opencode-config.ts";

const SCHEMA_LINE = '\n  "$schema": "https://opencode.ai/config.json",';

/**
 * OpenCode 1 saves every file that it reads again, with a `$schema` and as UTF-8, and puts a `.gitignore` in each
 * of its folders. Notes how things stand, and returns the function that puts them back.
 */
export function prepareToUndoHostWrites(): () => void {
  const files = configPaths(process.env, process.cwd()).map((path) => ({
    path,
    bytes: readFileSync(path),
    stats: statSync(path),
  }));
  const folders = definitionFolders(process.env, process.cwd()).filter(
    (folder) => !existsSync(join(folder, ".gitignore")),
  );
  const counts = new Map(folders.map((folder) => [folder, entriesOf(folder).length]));

  return () => {
    for (const { path, bytes, stats } of files.filter((file) => existsSync(file.path))) {
      const now = readFileSync(path);
      // Any other change is the user's own, made in the meantime.
      const byHost = now.toString().replace(SCHEMA_LINE, "").trimStart() === bytes.toString().trimStart();
      if (now.equals(bytes) || !byHost) continue;
      writeFileSync(path, bytes);
      if (stats.uid === process.getuid?.()) utimesSync(path, stats.atime, stats.mtime);
    }
    // Where it has also installed packages, the `.gitignore` has to stay with them.
    for (const [folder, count] of counts)
      if (entriesOf(folder).length === count + 1) rmSync(join(folder, ".gitignore"), { force: true });
  };
}

function entriesOf(folder: string): string[] {
  return statSync(folder, { throwIfNoEntry: false })?.isDirectory() ? readdirSync(folder) : [];
}
