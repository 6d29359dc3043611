import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { getNodePath, type JSONPath, type Node } from "jsonc-parser";
import { UserFacingError } from "../../errors.ts";
import type { Generation } from "../../hosts/opencode/config/files.ts";
import {
  formatName,
  isAuto,
  type ModelName,
  parseName,
  tierModel,
} from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import { fields, string } from "../../values.ts";
import { askOpenCode, generationOf, hostVersion } from "../shared/ask-opencode.ts";
import { forecast, modelFor, situationOf } from "../shared/forecast.ts";
import { tell } from "../shared/terminal.ts";
import {
  type ConfigFile,
  definitionFolders,
  lastEntry,
  providersIn,
  readConfigFile,
  readUserSetup,
  tuiPaths,
  type UserSetup,
} from "../shared/user-setup.ts";
import { nodeAt, removeValue, setValue, treeOf, withoutPlugin } from "./edit-json.ts";
import { type FileChange, isChange, isLink, NEW_FILE, offerChanges, readForEdit } from "./file-changes.ts";
import type { InitFlags } from "./plan.ts";

export async function remove(flags: InitFlags): Promise<void> {
  const version = await hostVersion();
  const setup = readUserSetup(generationOf(version));
  const named = flags.config
    ? [flags.config, `${flags.config}/../tui.json`, `${flags.config}/../tui.jsonc`]
    : [];
  const paths = [
    ...tuiPaths(),
    ...setup.files.map(({ path }) => path),
    ...named.map((path) => resolve(path)),
  ];
  const changes = planRemoval([...new Set(paths)].map(readConfigFile), setup.generation);
  if (changes.length === 0)
    return tell("No file that OpenCode reads here names the plugin. Nothing to change.");
  if (!(await offerChanges(changes, flags, () => warnOfSessions(setup.generation)))) return;

  if (changes.some(changesModel)) await checkModels(version, setup);
  if (setup.providers[PROVIDER_ID])
    tell(
      `Your own block for the provider ${PROVIDER_ID} was kept, as it may hold a key. Nothing uses it now.`,
    );
  if (process.env.OPENCODE_CONFIG_CONTENT?.includes(PROVIDER_ID))
    tell("OPENCODE_CONFIG_CONTENT still names the plugin or its models.");
  tell('Done. Other projects may have files of their own: run "init --remove" there too.');
}

/** A session remembers its model and variant. Only OpenCode 1 ignores a variant that is gone. */
function warnOfSessions(generation: Generation | undefined): void {
  const variant = generation === 1 ? "" : `, or on the variant "${VARIANT}",`;
  console.log(
    `A session on a ${PROVIDER_ID}/… model${variant} will fail until you pick a plain model in it: with /models, or as in "opencode run --continue -m openai/gpt-6-astra".`,
  );
}

function changesModel({ path, before = "", after }: FileChange): boolean {
  return after !== undefined && (path.endsWith(".md") || after !== withoutPlugin(path, before));
}

function planRemoval(files: readonly ConfigFile[], generation: Generation | undefined): FileChange[] {
  const plain = plainModelFor(files);
  const inJson = files.map(({ path }): FileChange => {
    const file = readForEdit(path);
    if (file.before === undefined) return file;
    const after = withPlainModelsInJson(withoutPlugin(path, file.before), plain);
    return {
      ...file,
      after: after === NEW_FILE && after !== file.before && !isLink(path) ? undefined : after,
    };
  });
  const inMarkdown = findMarkdown(definitionFolders(generation))
    .map(readForEdit)
    .map((file) => ({ ...file, after: file.before && withPlainModelsInMarkdown(file.before, plain) }));
  return [...inJson, ...inMarkdown].filter(isChange);
}

/** Whatever the host says, the plugin stays out: this may be the user's way back from a broken set-up. */
async function checkModels(version: string | undefined, setup: UserSetup): Promise<void> {
  const view = await askOpenCode(version);
  if (view instanceof UserFacingError)
    return tell(`${view.message} So nothing has checked that your models run without the plugin.`);
  const situation = await situationOf(view, setup, undefined);
  const broken = [undefined, ...view.agents]
    .flatMap((agent) => modelFor(view, agent) ?? [])
    .map((model) => forecast(situation, model))
    .filter(({ kind }) => kind === "cannot_run");
  for (const text of new Set(broken.map((each) => each.text))) tell(`${text} Pick another model.`);
}

/** The model that runs without the plugin in place of one that needs it. Any other is returned as it is. */
type PlainModel = (name: ModelName) => ModelName;

function plainModelFor(files: readonly ConfigFile[]): PlainModel {
  const added = fields(fields(providersIn(files)[PROVIDER_ID]).models);
  const medium = tierModel("medium", fields(fields(lastEntry(files)?.options.auto).models).medium, false);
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

function withPlainModelsInJson(given: string, plain: PlainModel): string {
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
function withPlainModelsInMarkdown(text: string, plain: PlainModel): string {
  return text.replace(/^\ufeff?---\r?\n[\s\S]*?\n---/, (front) =>
    front
      .replace(/(?<=^model:[ \t]*["']?)[^\s"']+/m, (written) => plainName(written, plain))
      .replace(new RegExp(`^variant:[ \\t]*["']?${VARIANT}["']?(?:[ \\t]+#.*)?[ \\t]*\\r?\\n`, "m"), ""),
  );
}

const SUBFOLDERS = ["agent", "agents", "mode", "modes", "command", "commands"];

/** The Markdown agents and commands in these folders of OpenCode's. Unlike `globSync`, it follows links. */
function findMarkdown(folders: readonly string[]): string[] {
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
