import { modelOf } from "../../catalogue/models.ts";
import { costOf } from "../../log/cost.ts";
import type { LogEntry } from "../../log/reader.ts";
import { keyForAgent } from "../../settings/agents.ts";
import { addKnown } from "../shared/log-figures.ts";
import type { ReadLog } from "./read-logs.ts";

// Which entries a report covers, and the sums and counts that its figures are made of.

export interface ReportEntry extends LogEntry {
  readonly costUsd: number | null;
  /** The session, or for a subagent the session at the top of its chain of parents. */
  readonly rootSession: string | null;
}

export type Entries = readonly ReportEntry[];

export type ReportFilter = Record<"session" | "model" | "agent", string | null> & { since: number | null };

/** What the filter leaves. Every list is in the order of time. */
export interface ReportSelection {
  readonly filter: ReportFilter;
  /** `undated` are those that `--since` left out because they have no time. */
  readonly lines: ReadLog["lines"] & { readonly undated: number };
  readonly from: number | null;
  readonly to: number | null;
  readonly requests: Entries;
  readonly turns: readonly Entries[];
  /** Auto's choices of a model. */
  readonly choices: Entries;
  /** The requests of every model and agent, since a cache miss or an undo is judged by its neighbour. */
  readonly context: Entries;
  isSelected(entry: ReportEntry): boolean;
}

/** Ends the search in a damaged log, where two sessions may name each other as parent. */
const MAX_DEPTH = 32;

export function select({ entries, parents, lines }: ReadLog, filter: ReportFilter): ReportSelection {
  function rootOf({ session, parent_session: parent }: LogEntry): string | null {
    let root = session ?? parent;
    for (let depth = 0; root && root !== filter.session && parents.has(root) && depth < MAX_DEPTH; depth++)
      root = parents.get(root) ?? null;
    return root;
  }

  const inSession = entries
    .map((entry) => Object.assign(entry, { costUsd: costOf(entry), rootSession: rootOf(entry) }))
    .filter(({ rootSession }) => filter.session === null || rootSession === filter.session)
    // A line is written when its request has ended, and replicas each log a part of the same turns.
    .sort((a, b) => (a.time ?? 0) - (b.time ?? 0));
  const dated = inSession.filter(({ time }) => filter.since === null || time !== null);
  const context = dated.filter(({ event }) => event === "JevDecision");
  const turns = groupIntoTurns(context);
  const isSelected = byModelAndAgent(filter, turns);
  const selected = dated.filter(isSelected);
  const filtered = lines.filtered + entries.length - inSession.length + dated.length - selected.length;
  return {
    filter,
    lines: { ...lines, filtered, undated: inSession.length - dated.length },
    from: selected.find(({ time }) => time !== null)?.time ?? null,
    to: selected.at(-1)?.time ?? null,
    requests: selected.filter(({ event }) => event === "JevDecision"),
    turns: turns.map((turn) => turn.filter(isSelected)).filter((turn) => turn.length > 0),
    choices: selected.filter(({ event }) => event === "JevModelDecision"),
    context,
    isSelected,
  };
}

/** A subagent's steps also go with the turn that started it, whose cost they are a part of. */
function byModelAndAgent(
  { model, agent }: ReportFilter,
  turns: readonly Entries[],
): ReportSelection["isSelected"] {
  if (model === null && agent === null) return () => true;
  const models = model === null ? null : [model, modelOf(model)?.id];
  const agents = agent === null ? null : { [agent.toLowerCase()]: {} };
  const matches = (entry: ReportEntry): boolean =>
    (!models || models.includes(entry.model ?? "")) &&
    (!agents || keyForAgent(agents, entry.agent ?? "") !== undefined);
  const started = new Set(
    turns
      .filter(([first]) => first && matches(first))
      .flatMap((turn) => turn.filter((entry) => isSubagent(entry) || entry.agent === "subagent")),
  );
  return (entry) => matches(entry) || started.has(entry);
}

export function isSubagent({ session, rootSession }: ReportEntry): boolean {
  return session !== rootSession;
}

/** Each prompt with all the steps that answer it, those of its subagents included. */
function groupIntoTurns(requests: Entries): Entries[] {
  /** For each conversation, the key of its latest turn. */
  const running = new Map<string | null, string | undefined>();
  /** For each subagent's turn, the key of the parent's turn that started it, which it may outlast. */
  const startedBy = new Map<string, string | undefined>();

  function keyOf(entry: ReportEntry, index: number): string | undefined {
    const { compared_turn: compared, turn_id: id, rootSession: conversation } = entry;
    const own = `${entry.session}\n${id}`;
    const current = running.get(conversation);
    const isUnnamedPrompt = id === null && entry.trigger === "prompt";
    if (isSubagent(entry)) {
      startedBy.set(own, compared ?? (isUnnamedPrompt ? undefined : startedBy.get(own)) ?? current);
      return startedBy.get(own);
    }
    const isRetry = entry.source === "repeat" && current !== undefined;
    const unnamed = isUnnamedPrompt && !isRetry ? `prompt ${index}` : current;
    running.set(conversation, compared ?? (id === null ? unnamed : own));
    return running.get(conversation);
  }

  const turns = Map.groupBy(requests, (entry, index) =>
    entry.kind === "side" ? undefined : keyOf(entry, index),
  );
  turns.delete(undefined);
  return [...turns.values()];
}

/** Stands for a label that the log does not give. */
export const UNKNOWN = "(unknown)";

export type LabelCounts = Record<string, number>;

/** One figure for each label, the commonest label first. */
export function byLabel<Item, Figure>(
  items: readonly Item[],
  labelOf: (item: Item) => string | null,
  figureOf: (group: readonly Item[]) => Figure,
): Record<string, Figure> {
  const groups = [...Map.groupBy(items, (item) => labelOf(item) ?? UNKNOWN)];
  groups.sort(([, a], [, b]) => b.length - a.length);
  return Object.fromEntries(groups.map(([label, group]) => [label, figureOf(group)]));
}

export function countBy<Item>(items: readonly Item[], labelOf: (item: Item) => string | null): LabelCounts {
  return byLabel(items, labelOf, (group) => group.length);
}

export function countOf<Item>(items: readonly Item[], holds: (item: Item) => unknown): number {
  return items.reduce((count, item) => (holds(item) ? count + 1 : count), 0);
}

/** `null`, and not 0, if no part is known. */
export function sumOf<Item>(items: readonly Item[], partOf: (item: Item) => number | null): number | null {
  return items.reduce<number | null>((total, item) => addKnown(total, partOf(item)), null);
}

/** The ten that cost most, the dearest first and unknown costs last. */
export function dearestOf<Item extends { readonly costUsd: number | null }>(items: readonly Item[]): Item[] {
  return items.toSorted((a, b) => (b.costUsd ?? -1) - (a.costUsd ?? -1)).slice(0, 10);
}

export function isoTime(time: number | null | undefined): string | null {
  return typeof time === "number" ? new Date(time).toISOString() : null;
}
