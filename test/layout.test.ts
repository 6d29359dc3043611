import { globSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "./hosts/programs.ts";

/** A folder may import only from earlier rows, and from the files at the top of `src`. */
const LAYERS = [
  ["routing"],
  ["catalogue", "redaction"],
  ["wires", "stores", "classifiers", "auto"],
  ["log", "settings"],
  ["hosts"],
  ["commands"],
];

const sources = new Map(
  globSync("**/*.ts", { cwd: `${ROOT}/src` }).map((path) => [
    path.replaceAll("\\", "/"),
    readFileSync(`${ROOT}/src/${path}`, "utf8"),
  ]),
);

const importsOf = (path) =>
  [...sources.get(path).matchAll(/(?:from|import\()\s*"([^"]+)"/g)].map(([, name]) =>
    name.startsWith(".") ? posix.join(posix.dirname(path), name) : name,
  );

const edges = [...sources.keys()].flatMap((from) =>
  importsOf(from).flatMap((to) => (sources.has(to) ? [[from, to]] : [])),
);

function reachable(start, pairs) {
  const found = new Set(pairs.flatMap(([from, to]) => (from === start ? to : [])));
  for (const each of found) for (const [from, to] of pairs) if (from === each) found.add(to);
  return found;
}

const inCircles = (pairs) =>
  [...new Set(pairs.map(([from]) => from))].filter((each) => reachable(each, pairs).has(each));

test("imports point inward", () => {
  const top = (path) => path.split("/")[0];
  const layer = (path) => LAYERS.findIndex((row) => row.includes(top(path)));
  expect([...sources.keys()].filter((path) => path.includes("/") && layer(path) === -1)).toEqual([]);
  expect(
    edges.filter(([from, to]) => top(from) !== top(to) && layer(to) >= Math.max(0, layer(from))),
  ).toEqual([]);
});

test("no files import each other in a circle", () => expect(inCircles(edges)).toEqual([]));

test("no folders beside each other do", () => {
  const betweenSiblings = edges.flatMap((pair) => {
    const [from, to] = pair.map((path) => path.split("/").slice(0, -1));
    const depth = from.findIndex((name, index) => name !== to[index]);
    return depth === -1 || depth >= to.length
      ? []
      : [[from, to].map((each) => each.slice(0, depth + 1).join("/"))];
  });
  expect(inCircles(betweenSiblings)).toEqual([]);
});

test("the plugin loads nothing that only the proxy or a command needs", () => {
  const loaded = [...reachable("hosts/opencode/plugin.ts", edges)];
  const unwanted = /^(?:commands\/|hosts\/proxy\/|commander$|undici$|ioredis$|jsonc-parser$)/;
  expect(loaded.length).toBeGreaterThan(50);
  expect([...loaded, ...loaded.flatMap(importsOf)].filter((each) => unwanted.test(each))).toEqual([]);
});

test("no type name is declared twice", () => {
  const names = [...sources.values()].flatMap((text) =>
    [...text.matchAll(/^(?:export )?(?:type|interface|class) (\w+)/gm)].map(([, name]) => name),
  );
  expect(names.filter((name, index) => names.indexOf(name) !== index)).toEqual([]);
});
