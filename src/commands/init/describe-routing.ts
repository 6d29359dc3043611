import { classifierUrl } from "../../classifiers/registry.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import type { Settings } from "../../settings/settings.ts";
import { effortRemarks } from "../shared/effort-remarks.ts";
import { describeWithEfforts, forecast, modelFor } from "../shared/forecast.ts";
import type { UserSituation } from "../shared/situation.ts";

const MAX_NAMED_MODELS = 4;

/** Which of the user's agents and models will be routed, and where excerpts will go. */
export function describeRouting(situation: UserSituation, settings: Settings): string {
  const lines = [...agentLines(situation), ...modelLines(situation)];
  return [
    "With the plugin:",
    ...lines.map((line) => `  ${line}`),
    ...effortRemarks(situation).map(({ text, fix }) => (fix ? `${text} ${fix}` : text)),
    describeExcerpts(settings),
  ].join("\n");
}

function agentLines(situation: UserSituation): string[] {
  const { view } = situation;
  const rows = [undefined, ...view.agents].flatMap((agent) => {
    const model = modelFor(view, agent);
    if (!model) return [];
    return {
      who: agent?.name ?? "default model",
      text: describeWithEfforts(model, forecast(situation, model, agent)),
    };
  });
  return [...Map.groupBy(rows, ({ text }) => text)].map(
    ([text, alike]) => `${alike.map(({ who }) => who).join(", ")}: ${text}`,
  );
}

function modelLines(situation: UserSituation): string[] {
  const routed = [...(situation.view.models?.values() ?? [])].filter(
    (model) => model.provider !== PROVIDER_ID && forecast(situation, model).kind === "routed",
  );
  return [...Map.groupBy(routed, ({ provider }) => provider)].map(([provider, models]) => {
    // The shortest ids are those of the models themselves, and the others of their modes, such as `-fast`.
    const ids = models.map(({ id }) => id).sort((a, b) => a.length - b.length);
    const more = ids.length > MAX_NAMED_MODELS ? ` and ${ids.length - MAX_NAMED_MODELS} more` : "";
    return `Routed on ${provider}: ${ids.slice(0, MAX_NAMED_MODELS).join(", ")}${more}.`;
  });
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
