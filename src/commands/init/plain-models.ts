import { getNodePath, type JSONPath, type Node } from "jsonc-parser";
import {
  formatName,
  isAuto,
  type ModelName,
  parseName,
  tierModel,
} from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import { type Fields, fields, string } from "../../values.ts";
import { nodeAt, removeValue, setValue, treeOf } from "./edit-json.ts";

/** The model that runs without the plugin in place of one that needs it. Any other is returned as it is. */
export type PlainModel = (name: ModelName) => ModelName;

/** `config` is the merged configuration, and `options` the plugin's. */
export function plainModelFor(config: Fields, options: Fields): PlainModel {
  const added = fields(fields(fields(config.provider)[PROVIDER_ID]).models);
  const medium = tierModel("medium", fields(fields(options.auto).models).medium, false);
  return (given) => {
    const { provider, id, variant } = isAuto(given)
      ? { ...medium, variant: given.variant ?? medium.variant }
      : given;
    const plain =
      provider === PROVIDER_ID
        ? { provider: "openai", id: string(fields(added[id]).id) ?? id }
        : { provider, id };
    return { ...plain, variant: variant === VARIANT ? undefined : variant };
  };
}

function plainName(written: string, plain: PlainModel): string {
  const name = parseName(written);
  return name.provider === PROVIDER_ID || name.variant === VARIANT ? formatName(plain(name)) : written;
}

/** The objects that can name a model: the file's own, and each agent's and command's. */
function placesIn(root: Node | undefined): JSONPath[] {
  const groups = ["agent", "agents", "mode", "command", "commands"];
  const members = groups.flatMap((group) => nodeAt(root, [group])?.children ?? []);
  return [[], ...members.flatMap(({ children }) => (children?.[1] ? [getNodePath(children[1])] : []))];
}

export function withPlainModelsInJson(given: string, plain: PlainModel): string {
  // Paths and values stay true as the text is edited. Only offsets do not.
  const root = treeOf(given);
  const read = (path: JSONPath): string | undefined => string(nodeAt(root, path)?.value);
  let text = given;
  function change(path: JSONPath, value: string): void {
    if (value !== read(path)) text = setValue(text, path, value);
  }

  for (const place of placesIn(root)) {
    for (const path of ["model", "small_model"].map((key) => [...place, key])) {
      const written = read(path);
      if (written !== undefined) change(path, plainName(written, plain));
      // OpenCode 2 also takes an object.
      if (read([...path, "providerID"]) !== PROVIDER_ID) continue;
      const { provider, id } = plain({ provider: PROVIDER_ID, id: read([...path, "model"]) ?? "" });
      change([...path, "providerID"], provider);
      change([...path, "model"], id);
    }
    for (const path of [
      [...place, "variant"],
      [...place, "model", "variant"],
    ])
      if (read(path) === VARIANT) text = removeValue(text, path);
  }
  return text;
}

/** The same for an agent or a command that is written in Markdown, with its settings in front. */
export function withPlainModelsInMarkdown(text: string, plain: PlainModel): string {
  return text.replace(/^\ufeff?---\r?\n[\s\S]*?\n---/, (front) =>
    front
      .replace(/(?<=^model:[ \t]*["']?)[^\s"']+/m, (written) => plainName(written, plain))
      .replace(new RegExp(`^variant:[ \\t]*["']?${VARIANT}["']?(?:[ \\t]+#.*)?[ \\t]*\\r?\\n`, "m"), ""),
  );
}
