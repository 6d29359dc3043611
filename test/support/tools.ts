import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { ROOT } from "../hosts/programs.ts";

/** The path of a system program: from PATH, or else installed from conda-forge under `.cache/tools`, as one with a `spec` always is. */
export function tool(name, spec = name) {
  const prefix = join(ROOT, ".cache", "tools", spec.replace("=", "-"));
  const folders = spec === name ? process.env.PATH.split(delimiter) : [];
  const places = [...folders, join(prefix, "bin")].map((folder) => join(folder, name));
  if (!places.some(existsSync)) {
    if (spawnSync("micromamba", ["--version"]).error)
      throw new Error(`Install ${name}, or micromamba so that it can be fetched.`);
    console.error(`Installing ${spec} from conda-forge into .cache/tools`);
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", spec], {
      stdio: ["ignore", 2, 2],
    });
  }
  return places.find(existsSync);
}

if (import.meta.main) console.log(tool(...process.argv.slice(2)));
