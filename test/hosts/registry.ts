import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { json, listen } from "../fakes/server.ts";
import { ROOT } from "./programs.ts";

/** A package registry that serves this checkout's installed dependencies, so that a host can install offline. */
export async function fakeRegistry(folder) {
  const { packages } = JSON.parse(readFileSync(join(ROOT, "package-lock.json"), "utf8"));
  const fake = await listen(({ path }, response) => {
    const [, name, wanted] = /^\/(.*?)(?:\/-\/(.*)\.tgz)?$/.exec(decodeURIComponent(path));
    // A package may be installed in several versions.
    const sources = Object.keys(packages)
      .filter((each) => each.endsWith(`node_modules/${name}`))
      .map((each) => join(ROOT, each))
      .filter((source) => existsSync(source));
    if (sources.length === 0) return json(response, 404, {});
    const manifests = sources.map((source) => JSON.parse(readFileSync(join(source, "package.json"), "utf8")));
    if (wanted) {
      const source = sources[manifests.findIndex(({ version }) => version === wanted)];
      const tarball = join(folder, "dependency.tgz");
      execFileSync("tar", [
        "-czf",
        tarball,
        "--exclude=node_modules",
        "-C",
        dirname(source),
        basename(source),
      ]);
      return response.end(readFileSync(tarball));
    }
    const versions = Object.fromEntries(
      manifests.map((each) => [
        each.version,
        { ...each, dist: { tarball: `${fake.url}/${name}/-/${each.version}.tgz` } },
      ]),
    );
    json(response, 200, { name, "dist-tags": { latest: manifests[0].version }, versions });
  });
  return fake;
}
