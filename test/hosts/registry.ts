import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { json, listen } from "../fakes/server.ts";
import { ROOT } from "./programs.ts";

/** A package registry that serves this checkout's installed dependencies, so that a host can install offline. */
export async function fakeRegistry(folder) {
  const fake = await listen(({ path }, response) => {
    const [, name, file] = /^\/(.*?)(\/-\/package\.tgz)?$/.exec(decodeURIComponent(path));
    const source = join(ROOT, "node_modules", name);
    if (!existsSync(join(source, "package.json"))) return json(response, 404, {});
    if (file) {
      const tarball = join(folder, "dependency.tgz");
      execFileSync("tar", ["-czf", tarball, "-C", dirname(source), basename(source)]);
      return response.end(readFileSync(tarball));
    }
    const manifest = JSON.parse(readFileSync(join(source, "package.json"), "utf8"));
    const versions = {
      [manifest.version]: { ...manifest, dist: { tarball: `${fake.url}/${name}/-/package.tgz` } },
    };
    json(response, 200, { name, "dist-tags": { latest: manifest.version }, versions });
  });
  return fake;
}
