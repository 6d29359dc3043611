import { styleText } from "node:util";
import { TIERS } from "../../auto/tiers.ts";
import { isAuto, isRouted, type ModelName } from "../../hosts/opencode/models/names.ts";
import { PROVIDER_ID } from "../../hosts/opencode/names.ts";
import type { Effort } from "../../routing/effort.ts";
import { keyForAgent } from "../../settings/agents.ts";
import { fields, string } from "../../values.ts";
import { type HostView, modelKey, readState } from "./ask-opencode.ts";
import { forecast, modelFor, modelForTier, type PromptForecast, type UserSituation } from "./forecast.ts";
import { printable } from "./terminal.ts";
import { lastEntry, pluginEntry, type UserSetup } from "./user-setup.ts";

// What `init` and `doctor` both say about the user's agents and models.

/** The result of one check. Only `FAIL` makes `doctor` fail. */
export interface Finding {
  readonly status: "ok" | "note" | "FAIL";
  readonly text: string;
  readonly fix?: string | undefined;
}

export const ok = (text: string): Finding => ({ status: "ok", text });
export const note = (text: string, fix?: string): Finding => ({ status: "note", text, fix });
export const fail = (text: string, fix?: string): Finding => ({ status: "FAIL", text, fix });

const COLOURS = { ok: "green", note: "yellow", FAIL: "red" } as const;

export function printFinding(subject: string, { status, text, fix }: Finding): void {
  console.log(`${styleText(COLOURS[status], status.padEnd(5))} ${subject.padEnd(12)}${printable(text)}`);
  if (fix) console.log(`${" ".repeat(18)}${status === "FAIL" ? "Fix: " : ""}${printable(fix)}`);
}

/** The answer to "will my next prompt here be routed?", then the same for other agents, each under its subject. */
export function checkRouting(situation: UserSituation): [subject: string, finding: Finding][] {
  const [next = fail("OpenCode has no model to run it on.", 'Run "opencode auth login".'), ...others] =
    checkAgents(situation);
  return Object.entries({
    "Next prompt": [next],
    Agent: [...others, ...checkAgentNames(situation)],
    Auto: checkAuto(situation),
    "On screen": checkVariant(situation),
    Comparison: checkComparison(situation),
  }).flatMap(([subject, findings]) => findings.map((finding): [string, Finding] => [subject, finding]));
}

function findingOf(
  who: string,
  { kind, text, fix, changesLittle }: PromptForecast,
  mustWork: boolean,
): Finding {
  if (changesLittle)
    return note(
      `${who}: ${text}`,
      "The built-in rules keep your own effort for nearly every turn on Claude. With JEV_API_KEY set, Jev judges each prompt.",
    );
  if (kind === "routed" || kind === "pinned") return ok(`${who}: ${text}`);
  const isBroken = kind === "cannot_run" || kind === "blocked";
  return (isBroken && mustWork ? fail : note)(`${who}: ${text}`, fix);
}

/** Agents that fare alike share a finding. The first is that of the next prompt. */
function checkAgents(situation: UserSituation): Finding[] {
  const { view, setup } = situation;
  const rows = [...view.agents, ...(view.agents[0]?.model ? [undefined] : [])].flatMap((agent) => {
    const name = modelFor(view, agent);
    return name ? { agent, name, outcome: forecast(situation, name, agent) } : [];
  });
  return rows.flatMap(({ agent, name, outcome }, index) => {
    const alike = rows.filter((row) => row.outcome.text === outcome.text);
    if (alike[0] !== rows[index]) return [];
    const who = alike.map((row) => row.agent?.name ?? "default model").join(", ");
    const override = index === 0 && outcome.kind === "left_out" && overridingFile(setup);
    if (override)
      return fail(`${who}: ${outcome.text} ${override} overrides your global set-up.`, outcome.fix);
    // `route` covers whatever it can, so only a model that names the router itself has to be routed.
    return findingOf(
      who,
      outcome,
      index === 0 || isRouted(name) || (!agent && outcome.kind === "cannot_run"),
    );
  });
}

/** The project's file that sets the model or the plugin's options anew, where the global files ask for routing. */
function overridingFile({ files, globalFiles }: UserSetup): string | undefined {
  const asks =
    lastEntry(globalFiles)?.options.route === true ||
    globalFiles.some(({ config }) => string(config.model)?.startsWith(`${PROVIDER_ID}/`));
  const local = files.filter((file) => !globalFiles.includes(file));
  return asks ? local.findLast((file) => file.config.model ?? pluginEntry(file))?.path : undefined;
}

function checkAgentNames({ view, settings }: UserSituation): Finding[] {
  const bounded = settings?.agents ?? {};
  const names = view.agents.map(({ name }) => name);
  const matched = names.map((name) => keyForAgent(bounded, name));
  return Object.keys(bounded)
    .filter((key) => !matched.includes(key))
    .map((key) => note(`agents.${key} matches no agent.`, `The agents are ${names.join(", ")}.`));
}

export function usesAuto({ view, settings }: UserSituation): boolean {
  const named = [view.model, ...view.agents.map(({ model }) => model)];
  return settings !== undefined && (named.some(isAuto) || Object.values(settings.auto.models).some(Boolean));
}

function checkAuto(situation: UserSituation): Finding[] {
  if (!usesAuto(situation)) return [];
  const findings = TIERS.map((tier) => {
    const name = modelForTier(situation, tier);
    const outcome = forecast(situation, name);
    return findingOf(`auto.models.${tier}`, outcome, outcome.kind === "cannot_run" || isRouted(name));
  });
  if (situation.settings?.auto.classifier !== "rules") return findings;
  const text = "Auto has no classifier, so it always uses its medium model.";
  return [fail(text, "Set JEV_API_KEY, or auto.classifier."), ...findings];
}

/** The terminal UI applies a variant that `opencode run` does not: the one last picked, or the default model's. */
function modelOnScreen(view: HostView): ModelName | undefined {
  const [agent] = view.agents;
  const name = modelFor(view, agent);
  const saved = name && string(fields(readState("model.json").variant)[modelKey(name)]);
  const variant = saved ?? (agent?.model ? undefined : view.model?.variant);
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
  const [now, then] = [settings.baseEffort, held.ownEffort].map((baseEffort) => {
    const changed = { ...situation, settings: { ...settings, baseEffort } };
    return forecast(changed, { ...picked, variant: undefined }, agent).ownEffort;
  });
  return now === then ? undefined : held.ownEffort;
}

function checkVariant(situation: UserSituation): Finding[] {
  const { view } = situation;
  const [agent] = view.agents;
  const [name, picked] = [modelFor(view, agent), modelOnScreen(view)];
  if (!name || !picked) return [];
  const [usual, outcome] = [forecast(situation, name, agent), forecast(situation, picked, agent)];
  const isAlike = usual.kind === outcome.kind && usual.ownEffort === outcome.ownEffort;
  if (isAlike || outcome.kind === "cannot_run") return [];
  const who = `The terminal UI starts with the variant "${picked.variant}"`;
  if (outcome.kind !== "pinned") return [findingOf(who, outcome, false)];
  const base = baseEffortForVariant(situation);
  const first = base ? ` To have it routed from ${base}, also set baseEffort to "${base}".` : "";
  return [
    note(
      `${who}: ${outcome.text}`,
      `Clear the variant there, by picking "Default", to have it routed.${first}`,
    ),
  ];
}

function checkComparison(situation: UserSituation): Finding[] {
  const { view, settings } = situation;
  if (!settings?.compareWith) return [];
  const opening = `compareWith is ${settings.compareWith}`;
  if (!settings.decisionsLogPath)
    return [note(`${opening}, but no turn is logged for "report".`, "Turn the log on.")];
  const [agent] = view.agents;
  const name = modelOnScreen(view) ?? modelFor(view, agent);
  const outcome = name && forecast(situation, name, agent);
  return !outcome || outcome.kind === "routed" || outcome.kind === "unknown"
    ? [ok(`${opening}: half of the turns run at it, and "report" compares them.`)]
    : [note(`${opening}, but no turn can be compared while ${outcome.text}`)];
}
