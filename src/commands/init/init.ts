import { classifierUrl } from "../../classifiers/registry.ts";
import { UserFacingError } from "../../errors.ts";
import { inheritsGlobalOptions } from "../../hosts/opencode/config/project-options.ts";
import type { ModelName } from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import type { Settings } from "../../settings/settings.ts";
import type { Fields } from "../../values.ts";
import { askOpenCode, generationOf, type HostView, hostVersion, modelKey } from "../shared/ask-opencode.ts";
import { baseEffortForVariant, checkRouting, printFinding } from "../shared/findings.ts";
import { forecast, situationOf, type UserSituation } from "../shared/forecast.ts";
import { agrees, printable, tell } from "../shared/terminal.ts";
import { pluginEntry, readUserSetup } from "../shared/user-setup.ts";
import { offerChanges, undoChanges } from "./file-changes.ts";
import type { InitFlags } from "./plan.ts";
import { changesFor, type InitPlan, readPlan, settingsFor } from "./plan.ts";

const MAX_NAMED_MODELS = 4;

export async function init(flags: InitFlags): Promise<void> {
  const version = await hostVersion();
  const setup = readUserSetup(generationOf(version));
  const flagged = readPlan(flags, setup);
  const { file, model } = flagged;
  const byFlags = settingsFor(flagged, setup);
  const before = await askOpenCode(version);
  const isUnasked = before instanceof UserFacingError;
  if (isUnasked && before.code === "old_host") throw before;
  const found = isUnasked
    ? undefined
    : await situationOf({ ...before, model: model ?? before.model }, setup, byFlags);
  const refusal = found && whyNotRunning(found, model);
  if (refusal) throw new UserFacingError("invalid_flag", `${refusal} Nothing was changed.`);

  // Someone who only upgrades, or sets one option, gets nothing else.
  const mayOffer = found && (flagged.options.route || changesFor(flagged, setup).length === 0);
  const offered = mayOffer && (await offerBaseEffort(found, flagged, flags));
  const plan = { ...flagged, options: { ...flagged.options, ...offered } };
  const settings = settingsFor(plan, setup);
  function explain(): void {
    if (found) describeRouting({ ...found, settings });
    console.log(printable(describeExcerpts(settings)));
    if (isUnasked)
      tell(
        `${before.message} So nothing has checked that the plugin loads, or which models run and are routed.`,
      );
  }

  const changes = changesFor(plan, setup);
  if (changes.length === 0) {
    explain();
    const advice = isUnasked || before.hasPlugin ? "" : ' OpenCode does not load it, though: run "doctor".';
    return tell(`${file.path} lists the plugin already. Nothing to change.${advice}`);
  }
  if (!(await offerChanges(changes, flags, explain))) return;

  const edited = readUserSetup(setup.generation);
  if (!edited.files.some(({ path }) => path === file.path))
    tell(`OpenCode does not read ${file.path} when started here, so the change is unchecked.`);
  // Without an answer before the edit, one after it could be compared with nothing.
  else if (!isUnasked) {
    const after = await askOpenCode(version);
    const problem =
      after instanceof UserFacingError
        ? `With the plugin, ${after.message}`
        : findProblem(before, await situationOf(after, edited, settings), model);
    if (problem) {
      undoChanges(changes);
      throw new UserFacingError("undone", `${problem} So the change was undone.`);
    }
    if (model && "model" in after && (!after.model || modelKey(after.model) !== modelKey(model)))
      tell("Another file sets the default model for this project, and wins here.");
  }
  tell('Done. The command "doctor" checks the set-up, and "init --remove" takes the plugin out again.');
}

/** Someone who works with a variant would fall back to the model's default on clearing it. */
async function offerBaseEffort(
  situation: UserSituation,
  { file }: InitPlan,
  { yes, dryRun }: InitFlags,
): Promise<Fields> {
  const baseEffort = baseEffortForVariant(situation);
  // With one more option, a project's entry would replace the global one.
  if (
    !baseEffort ||
    situation.settings?.baseEffort ||
    inheritsGlobalOptions(pluginEntry(file)?.options ?? {})
  )
    return {};
  const question = `You work with the variant "${baseEffort}". Set baseEffort, so that your models are routed from ${baseEffort}?`;
  const isAsked = process.stdin.isTTY && !yes && !dryRun;
  return !isAsked || (await agrees(question)) ? { baseEffort } : {};
}

function whyNotRunning(situation: UserSituation, model: ModelName | undefined): string | undefined {
  const outcome = model && forecast(situation, model);
  return outcome?.kind === "cannot_run" ? `${outcome.text} ${outcome.fix}` : undefined;
}

/** How the edit has left the user worse off, if it has. `model` is that of `--model`. */
function findProblem(
  before: HostView,
  situation: UserSituation,
  model: ModelName | undefined,
): string | undefined {
  const after = situation.view;
  if (!after.hasPlugin)
    return 'OpenCode did not load the plugin. Check --plugin and --config, and run "npm ci --omit=dev" in its folder.';
  const lostPlugin = before.otherPlugins.find((spec) => !after.otherPlugins.includes(spec));
  // A spec may be a URL with a token in it.
  if (lostPlugin) return `OpenCode would no longer load ${lostPlugin.replace(/\/\/[^/@]*@/, "//")}.`;
  const used = [after, ...after.agents].flatMap((each) => (each.model ? modelKey(each.model) : []));
  const lostModel = used.find((key) => before.models.has(key) && !after.models.has(key));
  if (lostModel) return `OpenCode would no longer have ${lostModel}.`;
  if (model) return whyNotRunning(situation, model);
  const [was, now] = [before, after].map((view) => view.model && modelKey(view.model));
  return was && was !== now
    ? `The default model would change from ${was} to ${now ?? "none"}. Name the one that you want with --model.`
    : undefined;
}

function describeRouting(situation: UserSituation): void {
  console.log("With the plugin:");
  for (const [subject, finding] of checkRouting(situation)) printFinding(subject, finding);
  const routed = [...situation.view.models.values()].filter(
    (model) => model.provider !== PROVIDER_ID && forecast(situation, model).kind === "routed",
  );
  for (const [provider, models] of Map.groupBy(routed, (model) => model.provider)) {
    // The shortest ids are those of the models themselves, and the others of their modes, such as `-fast`.
    const ids = models.map(({ id }) => id).sort((a, b) => a.length - b.length);
    const more = ids.length > MAX_NAMED_MODELS ? ` and ${ids.length - MAX_NAMED_MODELS} more` : "";
    console.log(printable(`Routed on ${provider}: ${ids.slice(0, MAX_NAMED_MODELS).join(", ")}${more}.`));
  }
}

function describeExcerpts(settings: Settings): string {
  const [steps, prompts] = [settings.classifier, settings.auto.classifier].map((name) =>
    classifierUrl(name, settings),
  );
  const forSteps = steps
    ? `An excerpt of each routed step, with secrets masked, goes to ${steps}.`
    : `The built-in rules choose the effort, so no excerpt of a step leaves this machine.${settings.keyless ? " Once JEV_API_KEY is set, excerpts go to Jev." : ""}`;
  return prompts && prompts !== steps ? `${forSteps} Under Auto, each prompt goes to ${prompts}.` : forSteps;
}
