import { TIERS } from "../../auto/tiers.ts";
import { formatName, isAuto, isRouted, type ModelName } from "../../hosts/opencode/models/names.ts";
import { SETTINGS } from "../../settings/settings.ts";
import { effortRemarks } from "../shared/effort-remarks.ts";
import {
  describeForecast,
  describeWithEfforts,
  forecast,
  modelFor,
  modelForTier,
  type PromptForecast,
} from "../shared/forecast.ts";
import { viewFromFiles } from "../shared/host/from-files.ts";
import type { AgentView, ModelView } from "../shared/host/view.ts";
import { type ConfigFile, isGlobal } from "../shared/opencode-config.ts";
import type { UserSituation } from "../shared/situation.ts";
import { type Finding, fail, note, ok } from "./finding.ts";

export type Line = readonly [subject: string, finding: Finding];

/** The answer to "will my next prompt here be routed?", then the same for each other agent, and for Auto. */
export function checkRouting(situation: UserSituation, files: readonly ConfigFile[]): Line[] {
  const [first, ...others] = situation.view.agents;
  const rest = [...(first?.model ? [undefined] : []), ...others];
  return [
    ["Next prompt", checkNextPrompt(situation, files)],
    ...rest.flatMap((agent) =>
      checkOther(situation, agent).map((finding): Line => [agent ? "Agent" : "Default", finding]),
    ),
    ...checkAuto(situation).map((finding): Line => ["Auto", finding]),
    ...effortRemarks(situation).map(
      ({ subject, text, fix }): Line => [subject, fix ? note(text, fix) : ok(text)],
    ),
  ];
}

/** The models that some agent, or Auto, sends through the router. */
export function routedModels(situation: UserSituation): ModelView[] {
  const { view } = situation;
  const tiers = usesAuto(situation) ? TIERS.map((tier) => modelForTier(situation, tier)) : [];
  return [...view.agents.flatMap((agent) => modelFor(view, agent) ?? []), ...tiers]
    .map((name) => forecast(situation, name))
    .flatMap((outcome) => ("model" in outcome ? outcome.model : []));
}

function findingOf(text: string, outcome: PromptForecast, mustWork: boolean): Finding {
  if (outcome.kind === "routed" || outcome.kind === "pinned") return ok(text);
  if (outcome.kind === "unknown") return { status: "note", text };
  const broken = outcome.kind === "cannot_run" || outcome.asked;
  return (broken && mustWork ? fail : note)(text, outcome.fix);
}

function checkNextPrompt(situation: UserSituation, files: readonly ConfigFile[]): Finding {
  const { view } = situation;
  const [agent] = view.agents;
  const name = modelFor(view, agent);
  if (!name)
    return view.models
      ? fail("OpenCode has no model to run it on.", 'Run "opencode auth login".')
      : { status: "note", text: "No file names a default model, so only OpenCode can tell." };

  const outcome = forecast(situation, name, agent);
  const text = `${agent?.name}${agent?.model ? "" : ", on the default model"}: ${describeWithEfforts(name, outcome)}`;
  const overridden = outcome.kind === "not_routed" && routedElsewhere(situation, files);
  if (!overridden) return findingOf(text, outcome, true);
  const local = files.filter((file) => !isGlobal(file)).map(({ path }) => path);
  return fail(
    `${text} This project overrides your global set-up, in which ${formatName(overridden)} is routed.`,
    `${outcome.fix} The override is in ${local.join(" or ")}.`,
  );
}

/** The model that the global files alone would route the next prompt on, if they would and others count here. */
function routedElsewhere(situation: UserSituation, files: readonly ConfigFile[]): ModelName | undefined {
  const { view, settings } = situation;
  if (!settings || files.every(isGlobal)) return undefined;
  const global = viewFromFiles(files.filter(isGlobal), view.generation);
  const [agent] = global.agents;
  const name = modelFor(global, agent);
  const route = SETTINGS.route.kind.schema.safeParse(global.pluginOptions?.route).data;
  const outcome = name && forecast({ ...situation, settings: { ...settings, route } }, name, agent);
  return global.pluginOptions && outcome?.kind === "routed" ? name : undefined;
}

/** Another agent, or the default model where the first agent does not use it. */
function checkOther(situation: UserSituation, agent: AgentView | undefined): Finding[] {
  const { view } = situation;
  const name = modelFor(view, agent);
  if (!name) return [];
  const outcome = forecast(situation, name, agent);
  const next = modelFor(view, view.agents[0]);
  const sharesNext = next !== undefined && formatName(next) === formatName(name);
  // `route` covers whatever it can, so only a model that names the router itself has to be routed.
  const mustWork = !sharesNext && (isRouted(name) || (!agent && outcome.kind === "cannot_run"));
  const finding = findingOf(
    `${agent ? `${agent.name}: ` : ""}${describeWithEfforts(name, outcome)}`,
    outcome,
    mustWork,
  );
  return [sharesNext ? { status: finding.status, text: finding.text } : finding];
}

function usesAuto({ view, settings }: UserSituation): boolean {
  const named = [view.model, ...view.agents.map(({ model }) => model)];
  return settings !== undefined && (named.some(isAuto) || Object.values(settings.auto.models).some(Boolean));
}

function checkAuto(situation: UserSituation): Finding[] {
  if (!usesAuto(situation)) return [];
  const findings = TIERS.map((tier) => {
    const name = modelForTier(situation, tier);
    const outcome = forecast(situation, name);
    const mustWork = outcome.kind === "cannot_run" || isRouted(name);
    const finding = findingOf(`${tier}: ${describeForecast(name, outcome)}`, outcome, mustWork);
    return finding.status === "FAIL"
      ? { ...finding, fix: `Check auto.models.${tier}. ${finding.fix}` }
      : finding;
  });
  if (situation.settings?.auto.classifier !== "rules") return findings;
  return [
    fail(
      "Auto has no classifier: the built-in rules cannot weigh a prompt, so it always uses its medium model.",
      "Set JEV_API_KEY, or auto.classifier.",
    ),
    ...findings,
  ];
}
