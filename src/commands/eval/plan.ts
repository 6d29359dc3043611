import { resolve } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { gptModel, modelOf } from "../../catalogue/models.ts";
import { UserFacingError } from "../../errors.ts";
import {
  AUTO_ID,
  formatName,
  isRouted,
  type ModelName,
  parseName,
} from "../../hosts/opencode/model-names.ts";
import { PROVIDER_ID, VARIANT } from "../../hosts/opencode/names.ts";
import { OFFERS } from "../../hosts/opencode/variant.ts";
import type { Model } from "../../routing/model.ts";
import { expandHome, integer } from "../../settings/kinds.ts";
import type { Settings } from "../../settings/settings.ts";
import { readValue } from "../../settings/table.ts";
import { type Fields, string } from "../../values.ts";
import { readUserSetup } from "../shared/user-setup.ts";
import { type Arm, readArms } from "./arms.ts";
import { findHost, type Host } from "./host.ts";
import { masking } from "./mask.ts";
import { readTasks, type Task } from "./task.ts";
import { fingerprint } from "./workspace.ts";

export interface Flags {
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

export interface Slot {
  readonly task: Task;
  readonly arm: Arm;
  readonly repeat: number;
}

export interface Plan {
  readonly arms: readonly Arm[];
  readonly slots: readonly Slot[];
  readonly model: ModelName;
  readonly host: Host;
  readonly cap: number;
  readonly timeLimit: number;
  readonly results: string;
  readonly source: string;
  readonly classifier: string;
  /** What must stay the same for attempts to be comparable. */
  readonly definition: Fields;
  mask(text: string): string;
}

const DEFAULT_MODEL: ModelName = { provider: PROVIDER_ID, id: "gpt-6-astra" };

/** Arms take turns at each task, and at going first, so that a provider's slow hour or warm cache favours none. */
export function schedule(tasks: readonly Task[], arms: readonly Arm[], repeats: number): Slot[] {
  return Array.from({ length: repeats }, (_, round) =>
    tasks.flatMap((task, index) => {
      const first = (round + index) % arms.length;
      return [...arms.slice(first), ...arms.slice(0, first)].map((arm) => ({ task, arm, repeat: round + 1 }));
    }),
  ).flat();
}

function routable({ provider, id }: ModelName): Model | undefined {
  return provider === PROVIDER_ID ? gptModel(id) : OFFERS.get(provider)?.model(id);
}

function chooseModel(given: string | undefined, configured: unknown): ModelName {
  const name = parseName(given ?? string(configured) ?? "");
  if (routable(name)) return { ...name, variant: name.provider === PROVIDER_ID ? undefined : VARIANT };
  if (given === undefined) return DEFAULT_MODEL;
  const hint = name.id === AUTO_ID ? "For Auto, add the arm auto." : `Try ${formatName(DEFAULT_MODEL)}.`;
  throw new UserFacingError(
    "invalid_flag",
    `--model must be a provider/model whose effort can be routed. ${hint}`,
  );
}

function readCap(text: string): number {
  if (text.trim().toLowerCase() === "none") return Number.POSITIVE_INFINITY;
  const cap = Number(/^\$?(\d*\.?\d+)$/.exec(text.trim())?.[1]);
  if (cap > 0) return cap;
  throw new UserFacingError("invalid_flag", "--cap must be an amount in dollars above 0, or none.");
}

function checkModels(model: ModelName, arms: readonly Arm[], settings: Settings, cap: number): void {
  const unfit = arms.find(({ fixed }) => fixed && !routable(model)?.efforts.includes(fixed));
  if (unfit) throw new UserFacingError("invalid_flag", `${model.id} has no effort "${unfit.fixed}".`);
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
  const unpriced = [model, ...tiers].find(({ id }) => !modelOf(id)?.prices);
  if (unpriced && Number.isFinite(cap))
    throw new UserFacingError(
      "unmeasurable",
      `${unpriced.id} has no known price to cap by. Pass --cap none.`,
    );
}

export function readPlan(names: readonly string[], flags: Flags): Plan {
  const arms = readArms(flags.arms);
  const repeats = readValue("--repeats", integer(1, 1000), flags.repeats);
  const timeLimit = readValue("--time-limit", integer(1, 86_400), flags.timeLimit);
  const cap = readCap(flags.cap);
  const results = resolve(expandHome(flags.results));
  const tasks = readTasks(names);
  const setup = readUserSetup();
  const settings = setup.settings();
  const host = findHost(flags.opencode, process.env, process.cwd());
  const model = chooseModel(flags.model, host.model);
  checkModels(model, arms, settings, cap);
  const behaviour = Object.entries(settings).filter(
    ([name]) => !/Key$|^(?:stateDir|decisionsLogPath|shadow)$/.test(name),
  );
  return {
    arms,
    slots: schedule(tasks, arms, repeats),
    model,
    host,
    cap,
    timeLimit,
    results,
    source: setup.source,
    classifier: settings.classifier,
    mask: masking([settings, setup.providers, process.env]),
    definition: {
      tasks: Object.fromEntries(tasks.map((task) => [task.name, fingerprint(task, results)])),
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
