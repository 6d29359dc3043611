import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { gunzipSync } from "node:zlib";

/** The objects of a JSON Lines file, gzipped or not. Each must have a list under `listField`. */
export function readLines(path, listField) {
  // npm runs a script in the package's folder, and says where the user was.
  const bytes = readFileSync(resolve(process.env.INIT_CWD ?? "", path));
  const text = (bytes[0] === 0x1f && bytes[1] === 0x8b ? gunzipSync(bytes) : bytes).toString();
  return text.split("\n").flatMap((line, index) => {
    if (line.trim() === "") return [];
    let value;
    try {
      value = JSON.parse(line.trim());
    } catch {
      throw new Error(`${path}, line ${index + 1}: not JSON.`);
    }
    if (!Array.isArray(value?.[listField]))
      throw new Error(`${path}, line ${index + 1}: no "${listField}" list.`);
    return [value];
  });
}
