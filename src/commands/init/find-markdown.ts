import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";

const SUBFOLDERS = ["agent", "agents", "mode", "modes", "command", "commands"];

/** The Markdown agents and commands in these folders of OpenCode's. Unlike `globSync`, it follows links. */
export function findMarkdown(folders: readonly string[]): string[] {
  const seen = new Set<string>();

  function filesAt(path: string): string[] {
    if (!existsSync(path) || seen.has(realpathSync(path))) return [];
    const stats = statSync(path);
    if (!stats.isDirectory() && !(stats.isFile() && path.endsWith(".md"))) return [];
    seen.add(realpathSync(path));
    return stats.isFile() ? [path] : readdirSync(path).flatMap((name) => filesAt(join(path, name)));
  }

  return folders.flatMap((folder) => SUBFOLDERS.flatMap((name) => filesAt(join(folder, name))));
}
