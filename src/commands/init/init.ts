import { UserFacingError } from "../../errors.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import { formatName, type ModelName } from "../../hosts/opencode/models/names.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Fields } from "../../values.ts";
import { baseEffortForVariant } from "../shared/effort-remarks.ts";
import { describeForecast, forecast } from "../shared/forecast.ts";
import { viewFromFiles } from "../shared/host/from-files.ts";
import { generationOf, type Reading, readView } from "../shared/host/read-view.ts";
import { type HostView, modelKey } from "../shared/host/view.ts";
import { hostVersion, isTooOld, OLDEST_HOST } from "../shared/host-version.ts";
import { configPaths, readConfigFiles } from "../shared/opencode-config.ts";
import { situationOf, type UserSituation } from "../shared/situation.ts";
import { agrees, confirm, printable, tell } from "../shared/terminal.ts";
import { changedDefault, lostModel, lostPlugins } from "./compare-views.ts";
import { describeRouting } from "./describe-routing.ts";
import { applyChanges, checkWritable, undoChanges } from "./file-changes.ts";
import { chooseDestination, type Destination, planChanges } from "./plan-changes.ts";
import { type InitFlags, modelFrom, optionsFor, settingsWith, specFrom } from "./read-flags.ts";
import { showChanges } from "./show-changes.ts";

const UNCHECKED =
  "So only the files were read: nothing has checked that the plugin loads, or which models your logins offer.";

export async function init(flags: InitFlags): Promise<void> {
  const files = readConfigFiles();
  const model = modelFrom(flags);
  const version = await hostVersion();
  if (version && isTooOld(version))
    throw new UserFacingError(
      "old_host",
      `OpenCode ${version} is too old. Run "opencode upgrade" to get ${OLDEST_HOST} or later.`,
    );
  const generation = generationOf(version);
  const destination = chooseDestination(flags.config, files, generation);
  const flagged = optionsFor(flags, destination);
  const byFlags = settingsWith(flagged, destination);
  const wanted = { spec: specFrom(flags), options: flagged, model: model && formatName(model) };
  const before = await readView(version);
  const found = await situationOf({ ...before.view, model: model ?? before.view.model }, files, byFlags);

  // Someone who only upgrades, or sets one option, gets nothing else.
  const mayOffer = flagged.route || planChanges(destination, wanted, files, generation).length === 0;
  const options = { ...flagged, ...(mayOffer && (await offerBaseEffort(found, destination, flags))) };
  const settings = settingsWith(options, destination);
  const situation = { ...found, settings };
  const changes = planChanges(destination, { ...wanted, options }, files, generation);
  if (changes.length === 0) {
    console.log(printable(describeRouting(situation, settings)));
    return tell(`${destination.file.path} lists the plugin already. Nothing to change.`);
  }
  const refusal = whyNotRunning(situation, model);
  if (refusal) throw new UserFacingError("invalid_flag", `${refusal} Nothing was changed.`);

  showChanges(changes);
  console.log(`\n${printable(describeRouting(situation, settings))}`);
  if (before.trouble) tell(`${before.trouble.message} ${UNCHECKED}`);
  changes.forEach(checkWritable);
  if (flags.dryRun) return;
  await confirm("Write this?", flags.yes);
  applyChanges(changes);

  const isRead = configPaths(process.env, process.cwd()).includes(destination.file.path);
  if (!isRead)
    tell(`OpenCode does not read ${destination.file.path} when started here, so the change is unchecked.`);
  // Without an answer before the edit, one after it could be compared with nothing.
  const after = before.trouble
    ? { view: viewFromFiles(readConfigFiles(), generation) }
    : await readView(version);
  const problem = await findProblem(before.view, after, { model, settings, isRead });
  if (problem) {
    undoChanges(changes);
    throw new UserFacingError("undone", `${problem} So the change was undone.`);
  }
  if (model && isRead && (!after.view.model || modelKey(after.view.model) !== modelKey(model)))
    tell("Another file sets the default model for this project, and wins here.");
  tell('Done. The command "doctor" checks the set-up, and "init --remove" takes the plugin out again.');
}

/** Someone who works with a variant would fall back to the model's default on clearing it. */
async function offerBaseEffort(
  situation: UserSituation,
  { entry }: Destination,
  { yes, dryRun }: InitFlags,
): Promise<Fields> {
  const baseEffort = baseEffortForVariant(situation);
  // With one more option, a project's entry would replace the global one.
  if (!baseEffort || situation.settings?.baseEffort || inheritsGlobalOptions(entry?.options ?? {})) return {};
  const question = `You work with the variant "${baseEffort}". Set baseEffort, so that your models are routed from ${baseEffort}?`;
  const isAsked = process.stdin.isTTY && !yes && !dryRun;
  return !isAsked || (await agrees(question)) ? { baseEffort } : {};
}

function whyNotRunning(situation: UserSituation, model: ModelName | undefined): string | undefined {
  const outcome = model && forecast(situation, model);
  return model && outcome?.kind === "cannot_run"
    ? `${describeForecast(model, outcome)} ${outcome.fix}`
    : undefined;
}

interface Expected {
  readonly model: ModelName | undefined;
  readonly settings: Settings;
  /** The edited file is one that OpenCode reads here. */
  readonly isRead: boolean;
}

/** How the edit has left the user worse off, if it has. */
async function findProblem(
  before: HostView,
  { view: after, trouble }: Reading,
  { model, settings, isRead }: Expected,
): Promise<string | undefined> {
  if (trouble) return `With the plugin, ${trouble.message}`;
  if (isRead && !after.pluginOptions)
    return 'OpenCode did not load the plugin. Check --plugin and --config, and run "npm ci --omit=dev" in its folder.';
  return (
    lostPlugins(before, after) ??
    lostModel(before, after) ??
    (model
      ? whyNotRunning(await situationOf(after, readConfigFiles(), settings), model)
      : changedDefault(before, after))
  );
}
