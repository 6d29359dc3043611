import * as z from "zod";
import { EFFORTS, rank } from "../routing/effort.ts";
import { group } from "./auto.ts";
import { type Kind, oneOf } from "./kinds.ts";
import { readTable, readValue, SettingsError, type Table, type Values } from "./table.ts";

const effort = oneOf(EFFORTS);

const AGENT_SETTINGS = {
  minEffort: { kind: effort, about: "The lowest effort to choose for this agent." },
  maxEffort: { kind: effort, about: "The highest effort to choose for this agent." },
} as const satisfies Table;

/** Each agent's own bounds, by its name in lower case, since OpenCode shows `plan` as "Plan". */
export type AgentSettings = Readonly<Record<string, Partial<Values<typeof AGENT_SETTINGS>>>>;

export const agents: Kind<AgentSettings> = {
  accepts: 'an object such as {"plan": {"minEffort": "high"}}',
  schema: z.record(
    z.string(),
    z.strictObject({ minEffort: effort.schema.optional(), maxEffort: effort.schema.optional() }),
  ),
};

/** The key in `settings` that names this agent. `sisyphus` also names "Sisyphus - ultraworker" and "Sisyphus (plan)". */
export function keyForAgent(settings: AgentSettings, agent: string): string | undefined {
  // Some plugins put invisible characters before a name, to sort it.
  const name = agent
    .replace(/\p{Cf}/gu, "")
    .trim()
    .toLowerCase();
  return [name, name.split(/ [-(]/)[0] ?? ""].find((each) => Object.hasOwn(settings, each));
}

export function boundsOfAgent(settings: AgentSettings = {}, agent = ""): AgentSettings[string] {
  return settings[keyForAgent(settings, agent) ?? ""] ?? {};
}

/** Reads the option one agent at a time, so that an error can say where it is. */
export function readAgents(given: unknown): AgentSettings {
  const listed = readValue("agents", { ...group, accepts: agents.accepts }, given);
  const entries = Object.entries(listed).map(([name, options]) => {
    const where = `agents.${/^[\w ./-]{1,32}$/.test(name) ? name : "<name>"}`;
    const block = readValue(
      where,
      { ...group, accepts: "an object with minEffort, maxEffort or both" },
      options,
    );
    const bounds = readTable(AGENT_SETTINGS, block, {}, `${where}.`);
    if (bounds.minEffort && bounds.maxEffort && rank(bounds.minEffort) > rank(bounds.maxEffort))
      throw new SettingsError(`${where}.minEffort must not be above its maxEffort.`);
    return [name.trim().toLowerCase(), bounds];
  });
  return Object.fromEntries(entries);
}
