import { resolve } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { modelOf } from "../../catalogue/models.ts";
import { UserFacingError } from "../../errors.ts";
import { formatName, isRouted, type ModelName, parseName } from "../../hosts/opencode/models/names.ts";
import { VARIANT } from "../../hosts/opencode/names.ts";
import { EFFORTS, type Effort } from "../../routing/effort.ts";
import { integer } from "../../settings/kinds.ts";
import { expandHome } from "../../settings/paths.ts";
import type { Settings } from "../../settings/settings.ts";
import { readValue } from "../../settings/table.ts";
import type { Fields } from "../../values.ts";
import { askOpenCode, generationOf } from "../shared/ask-opencode.ts";
import { findCredentials } from "../shared/terminal.ts";
import { readUserSetup } from "../shared/user-setup.ts";
import {
  type ChosenModel,
  chooseModel,
  findOpenCode,
  type InstalledOpenCode,
  unseenAgents,
} from "./opencode.ts";
import { readTasks } from "./tasks.ts";
import { fingerprint, type Task } from "./workspace.ts";

export interface EvalFlags {
  readonly arms: string;
  readonly model?: string;
  readonly repeats: string;
  readonly cap: string;
  readonly timeLimit: string;
  readonly results: string;
  readonly opencode: string;
  readonly json?: boolean;
  readonly yes?: boolean;
}

/** One of the set-ups that a run compares, such as a fixed `high` or `routed`. */
export interface EvalArm {
  /** Unique within a run. */
  readonly name: string;
  /** What it changes in the user's plugin options. */
  readonly options: Fields;
  readonly fixed?: Effort;
  readonly auto?: boolean;
}

export interface ScheduledAttempt {
  readonly task: Task;
  readonly arm: EvalArm;
  readonly repeat: number;
}

export interface EvalPlan {
  readonly arms: readonly EvalArm[];
  readonly scheduled: readonly ScheduledAttempt[];
  readonly model: ModelName;
  readonly host: InstalledOpenCode;
  /** In dollars, for the whole run. */
  readonly cap: number;
  /** In seconds, for each process. */
  readonly timeLimit: number;
  /** The path of the results file. */
  readonly results: string;
  /** What the user should know of the set-up before agreeing to it. */
  readonly notes: readonly string[];
  /** What must stay the same for attempts to be comparable. */
  readonly definition: Fields;
  /** To be masked in what is shown, since an upstream's error or an agent's command may echo one. */
  readonly credentials: readonly string[];
}

/**
 * What every arm changes, since the user's value would have an attempt run otherwise than its arm says. Without
 * `route`, a subagent on another of the user's models would be neither routed nor counted.
 */
export const COMMON_OPTIONS: Fields = { enabled: true, shadow: false, route: true, compareWith: undefined };

const ROUTED_ARMS: ReadonlyMap<string, Omit<EvalArm, "name">> = new Map([
  ["routed", { options: { predict: true } }],
  ["no-predict", { options: { predict: false } }],
  ["auto", { options: {}, auto: true }],
]);

function armOfKind(kind: string): Omit<EvalArm, "name"> {
  const fixed = EFFORTS.find((effort) => effort === kind);
  // Equal bounds pin the effort, so that a fixed arm takes the same path and is logged like the others.
  if (fixed) return { fixed, options: { baseEffort: fixed, minEffort: fixed, maxEffort: fixed, agents: {} } };
  const routed = ROUTED_ARMS.get(kind);
  if (routed) return routed;
  const known = [...EFFORTS, ...ROUTED_ARMS.keys()].join(", ");
  throw new UserFacingError("invalid_flag", `There is no arm "${kind}". The arms are ${known}.`);
}

function readArms(list: string): EvalArm[] {
  const kinds = list
    .toLowerCase()
    .split(/[\s,]+/)
    .filter(Boolean);
  if (kinds.length < 2)
    throw new UserFacingError("invalid_flag", "--arms must name at least two arms to compare.");
  return kinds.map((kind, index) => {
    const earlier = kinds.slice(0, index).filter((each) => each === kind).length;
    return { ...armOfKind(kind), name: earlier ? `${kind}-${earlier + 1}` : kind };
  });
}

/** Arms take turns at each task, and at going first, so that a provider's slow hour or warm cache favours none. */
function schedule(tasks: readonly Task[], arms: readonly EvalArm[], repeats: number): ScheduledAttempt[] {
  return Array.from({ length: repeats }, (_, round) =>
    tasks.flatMap((task, index) => {
      const first = (round + index) % arms.length;
      return [...arms.slice(first), ...arms.slice(0, first)].map((arm) => ({ task, arm, repeat: round + 1 }));
    }),
  ).flat();
}

function readCap(text: string): number {
  if (text.trim().toLowerCase() === "none") return Number.POSITIVE_INFINITY;
  const cap = Number(/^\$?(\d*\.?\d+)$/.exec(text.trim())?.[1]);
  if (cap > 0) return cap;
  throw new UserFacingError("invalid_flag", "--cap must be an amount in dollars above 0, or none.");
}

function checkModels(
  { name: model, known }: ChosenModel,
  arms: readonly EvalArm[],
  settings: Settings,
  cap: number,
): void {
  const unsupported = arms.find(({ fixed }) => fixed && !known?.efforts.includes(fixed));
  if (unsupported)
    throw new UserFacingError("invalid_flag", `${model.id} has no effort "${unsupported.fixed}".`);
  const named = arms.some(({ auto }) => auto) ? Object.values(settings.auto.models) : [];
  const tiers = named.flatMap((name) => (name ? parseName(name) : []));
  const unlogged = tiers.find((tier) => !isRouted(tier));
  if (unlogged) {
    const problem = `Auto may choose ${formatName(unlogged)}, which is not routed, so its cost would go unseen.`;
    throw new UserFacingError(
      "unmeasurable",
      `${problem} Give it the variant ${VARIANT}, or leave that arm out.`,
    );
  }
  const unpriced = [known ?? model, ...tiers].find(({ id }) => !modelOf(id)?.prices);
  if (unpriced && Number.isFinite(cap))
    throw new UserFacingError(
      "unmeasurable",
      `${unpriced.id} has no known price to cap by. Pass --cap none.`,
    );
}

export async function readPlan(names: readonly string[], flags: EvalFlags): Promise<EvalPlan> {
  const arms = readArms(flags.arms);
  const repeats = readValue("--repeats", integer(1, 1000), flags.repeats);
  const timeLimit = readValue("--time-limit", integer(1, 86_400), flags.timeLimit);
  const cap = readCap(flags.cap);
  const results = resolve(expandHome(flags.results));
  const tasks = readTasks(names);
  const host = await findOpenCode(flags.opencode);
  const setup = readUserSetup(generationOf(host.version));
  const settings = setup.settings();
  const answer = await askOpenCode(host.version, host.program);
  const view = answer instanceof UserFacingError ? undefined : answer;
  const chosen = chooseModel(flags.model, view);
  const model = chosen.name;
  checkModels(chosen, arms, settings, cap);
  const unseen = view ? unseenAgents(view).join(", ") : "";
  const contents: Record<string, string> = {};
  for (const task of tasks) contents[task.name] = await fingerprint(task, results);
  const behaviour = Object.entries(settings).filter(
    ([name]) => !(name in COMMON_OPTIONS) && !/Key$|^(?:stateDir|decisionsLogPath)$/.test(name),
  );
  return {
    arms,
    scheduled: schedule(tasks, arms, repeats),
    model,
    host,
    cap,
    timeLimit,
    results,
    notes: [
      `OpenCode ${host.version} with ${formatName(model)} and the ${settings.classifier} classifier.`,
      chosen.substitution ?? "",
      `Settings: ${setup.source}.`,
      unseen && `These agents cannot be routed, so their requests are neither counted nor capped: ${unseen}.`,
    ].filter(Boolean),
    credentials: findCredentials([settings, setup.providers, process.env]),
    definition: {
      tasks: contents,
      arms: arms.map(({ name }) => name),
      model: formatName(model),
      repeats,
      "time limit": timeLimit,
      settings: Object.fromEntries(behaviour),
      "OpenCode version": host.version,
      "router version": manifest.version,
    },
  };
}
