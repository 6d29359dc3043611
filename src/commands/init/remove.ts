import { resolve } from "node:path";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import { fields } from "../../values.ts";
import { describeForecast, forecast, modelFor } from "../shared/forecast.ts";
import { mergeFiles } from "../shared/host/from-files.ts";
import { readView } from "../shared/host/read-view.ts";
import { hostVersion } from "../shared/host-version.ts";
import {
  type ConfigFile,
  configPaths,
  definitionFolders,
  pluginEntry,
  readConfigFile,
  tuiPaths,
} from "../shared/opencode-config.ts";
import { situationOf } from "../shared/situation.ts";
import { confirm, tell } from "../shared/terminal.ts";
import { withoutPlugin } from "./edit-plugin-list.ts";
import {
  applyChanges,
  checkWritable,
  type FileChange,
  isChange,
  isLink,
  readForEdit,
} from "./file-changes.ts";
import { findMarkdown } from "./find-markdown.ts";
import { plainModelFor, withPlainModelsInJson, withPlainModelsInMarkdown } from "./plain-models.ts";
import { NEW_FILE } from "./plan-changes.ts";
import type { InitFlags } from "./read-flags.ts";
import { showChanges } from "./show-changes.ts";

export async function remove(flags: InitFlags): Promise<void> {
  const [variables, cwd] = [process.env, process.cwd()];
  const named = flags.config
    ? [flags.config, `${flags.config}/../tui.json`, `${flags.config}/../tui.jsonc`]
    : [];
  const paths = [
    ...tuiPaths(variables, cwd),
    ...configPaths(variables, cwd),
    ...named.map((path) => resolve(path)),
  ];
  const files = [...new Set(paths)].map(readConfigFile);
  const changes = planRemoval(files);
  if (changes.length === 0)
    return tell("No file that OpenCode reads here names the plugin. Nothing to change.");

  showChanges(changes);
  changes.forEach(checkWritable);
  if (flags.dryRun) return;
  await confirm("Write this?", flags.yes);
  applyChanges(changes);

  const left = configPaths(variables, cwd).map(readConfigFile);
  if (changes.some(changesModel)) await checkModels(left);
  if (fields(mergeFiles(left).provider)[PROVIDER_ID])
    tell(
      `Your own block for the provider ${PROVIDER_ID} was kept, as it may hold a key. Nothing uses it now.`,
    );
  if (variables.OPENCODE_CONFIG_CONTENT?.includes(PROVIDER_ID))
    tell("OPENCODE_CONFIG_CONTENT still names the plugin or its models.");
  tell('Done. Other projects may have files of their own: run "init --remove" there too.');
}

function changesModel({ path, before = "", after }: FileChange): boolean {
  return after !== undefined && (path.endsWith(".md") || after !== withoutPlugin(path, before));
}

function planRemoval(files: readonly ConfigFile[]): FileChange[] {
  const plain = plainModelFor(mergeFiles(files), files.map(pluginEntry).findLast(Boolean)?.options ?? {});
  const inJson = files.map(({ path }): FileChange => {
    const file = readForEdit(path);
    if (file.before === undefined) return file;
    const after = withPlainModelsInJson(withoutPlugin(path, file.before), plain);
    return {
      ...file,
      after: after === NEW_FILE && after !== file.before && !isLink(path) ? undefined : after,
    };
  });
  const inMarkdown = findMarkdown(definitionFolders(process.env, process.cwd()))
    .map(readForEdit)
    .map((file) => ({ ...file, after: file.before && withPlainModelsInMarkdown(file.before, plain) }));
  return [...inJson, ...inMarkdown].filter(isChange);
}

/** Whatever the host says, the plugin stays out: this may be the user's way back from a broken set-up. */
async function checkModels(files: readonly ConfigFile[]): Promise<void> {
  const { view, trouble } = await readView(await hostVersion());
  if (trouble) tell(`${trouble.message} So nothing has checked that your models run without the plugin.`);
  const situation = await situationOf(view, files, undefined);
  const broken = [undefined, ...view.agents].flatMap((agent) => {
    const model = modelFor(view, agent);
    const outcome = model && forecast(situation, model, agent);
    return model && outcome?.kind === "cannot_run"
      ? `${describeForecast(model, outcome)} Pick another model.`
      : [];
  });
  for (const message of new Set(broken)) tell(message);
}
