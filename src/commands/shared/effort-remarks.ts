import type { ModelName } from "../../hosts/opencode/models/names.ts";
import type { Effort } from "../../routing/effort.ts";
import { keyForAgent } from "../../settings/agents.ts";
import { describeForecast, describeWithEfforts, forecast, modelFor } from "./forecast.ts";
import { savedVariant } from "./host/saved-state.ts";
import type { HostView } from "./host/view.ts";
import type { UserSituation } from "./situation.ts";

/** What `init` and `doctor` both say, beyond each agent's forecast. One with a `fix` needs the user's attention. */
export interface Remark {
  readonly subject: string;
  readonly text: string;
  readonly fix?: string | undefined;
}

export function effortRemarks(situation: UserSituation): Remark[] {
  return [onVariant, onComparison, onRules, onAgentNames].flatMap((remark) => remark(situation) ?? []);
}

/** The terminal UI applies a variant that `opencode run` does not: the one last picked, or the default model's. */
function modelOnScreen(view: HostView): ModelName | undefined {
  const [agent] = view.agents;
  const name = modelFor(view, agent);
  const variant = name && (savedVariant(name) ?? (agent?.model ? undefined : view.model?.variant));
  return name && variant && variant !== "default" && variant !== name.variant
    ? { ...name, variant }
    : undefined;
}

/** The effort of the terminal UI's variant, if that as `baseEffort` would have steps routed from it. */
export function baseEffortForVariant(situation: UserSituation): Effort | undefined {
  const { view, settings } = situation;
  const [agent] = view.agents;
  const picked = modelOnScreen(view);
  const held = picked && forecast(situation, picked, agent);
  if (!settings || !picked || held?.kind !== "pinned") return undefined;

  const [now, then] = [settings.baseEffort, held.effort].map((baseEffort) => {
    const changed = { ...situation, settings: { ...settings, baseEffort } };
    const cleared = forecast(changed, { ...picked, variant: undefined }, agent);
    return cleared.kind === "routed" ? cleared.efforts.own : undefined;
  });
  return now === then ? undefined : held.effort;
}

function onVariant(situation: UserSituation): Remark | undefined {
  const { view } = situation;
  const [agent] = view.agents;
  const [name, picked] = [modelFor(view, agent), modelOnScreen(view)];
  if (!name || !picked) return undefined;
  const [usual, outcome] = [forecast(situation, name, agent), forecast(situation, picked, agent)];
  if (describeForecast(name, usual) === describeForecast(name, outcome) || outcome.kind === "cannot_run")
    return undefined;

  const text = `The terminal UI starts with the variant "${picked.variant}": ${describeWithEfforts(picked, outcome)}`;
  const remark = { subject: "On screen", text, fix: "fix" in outcome ? outcome.fix : undefined };
  if (outcome.kind !== "pinned") return remark;
  const base = baseEffortForVariant(situation);
  const first = base ? ` To have it routed from ${base}, also set baseEffort to "${base}".` : "";
  return { ...remark, fix: `Clear the variant there, by picking "Default", to have it routed.${first}` };
}

function onComparison(situation: UserSituation): Remark | undefined {
  const { view, settings } = situation;
  if (!settings?.compareWith) return undefined;
  const subject = "Comparison";
  const opening = `compareWith is ${settings.compareWith}`;
  if (!settings.decisionsLogPath)
    return { subject, text: `${opening}, but no turn is logged for "report".`, fix: "Turn the log on." };

  const [agent] = view.agents;
  const name = modelOnScreen(view) ?? modelFor(view, agent);
  const outcome = name && forecast(situation, name, agent);
  if (!name || !outcome || outcome.kind === "routed" || outcome.kind === "unknown")
    return { subject, text: `${opening}: half of the turns run at it, and "report" compares them.` };
  return {
    subject,
    text: `${opening}, but no turn can be compared while ${describeForecast(name, outcome)}`,
    fix: outcome.kind === "pinned" ? "Clear that variant." : outcome.fix,
  };
}

function onRules(situation: UserSituation): Remark | undefined {
  const { view, settings } = situation;
  const changesLittle = view.agents.some((agent) => {
    const name = modelFor(view, agent);
    const outcome = name && forecast(situation, name, agent);
    return outcome?.kind === "routed" && outcome.changesLittle;
  });
  if (!changesLittle) return undefined;
  return {
    subject: "Claude",
    text: "The built-in rules keep your own effort for nearly every turn. They lower it only for a prompt that just asks for a commit, a push or a pull request, or says thanks, and raise it only if you ask for more thought.",
    fix: `With ${settings?.keyless ? "JEV_API_KEY set" : 'the classifier "jev"'}, Jev judges each prompt, so that easy ones can run lower and hard ones higher.`,
  };
}

function onAgentNames({ view, settings }: UserSituation): Remark[] {
  const bounded = settings?.agents ?? {};
  const names = view.agents.map(({ name }) => name);
  const matched = names.map((name) => keyForAgent(bounded, name));
  return Object.keys(bounded)
    .filter((key) => !matched.includes(key))
    .map((key) => ({
      subject: "Agent",
      text: `agents.${key} matches no agent ${view.models ? "here" : "in the files, though OpenCode may have more"}.`,
      fix: `Check its spelling. The agents are ${names.join(", ")}.`,
    }));
}
