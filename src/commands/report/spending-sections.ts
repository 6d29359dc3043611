import { counted, dollars, duration, whole } from "../../format.ts";
import type { Spending } from "./dearest-figures.ts";
import { percentOf, utcMinute } from "./format.ts";
import { UNKNOWN } from "./label-counts.ts";
import { type ReportSection, type ReportTable, section, shareTable } from "./section.ts";
import type { ReportSummary } from "./summary.ts";
import type { UsageTotals } from "./usage-totals.ts";

const MAX_DAYS_SHOWN = 31;

function shareOfCost(costUsd: number | null, total: UsageTotals): number | null {
  return costUsd !== null && total.costUsd ? costUsd / total.costUsd : null;
}

export function ownEffortSection({ total }: ReportSummary): ReportSection {
  const counts = {
    "below your own": total.belowOwn,
    "at your own": total.atOwn,
    "above your own": total.aboveOwn,
  };
  const table = shareTable("Effort", "Steps", counts);
  return section(
    "Against your own effort",
    [table],
    [table.rows.length > 0 && "Your own effort is the one that would have run without the router."],
  );
}

function breakdownTable(heading: string, groups: [string, UsageTotals][], total: UsageTotals): ReportTable {
  const rows = groups.map(([label, usage]) => {
    const compared = usage.belowOwn + usage.atOwn + usage.aboveOwn;
    const share = shareOfCost(usage.costUsd, total);
    return {
      label,
      share: share ?? 0,
      cells: [
        whole(usage.requests),
        percentOf(usage.belowOwn, compared),
        percentOf(usage.aboveOwn, compared),
        duration(usage.durationMs),
        dollars(usage.costUsd),
        percentOf(share),
      ],
    };
  });
  return {
    head: [heading, "Requests", "Below own", "Above own", "Time", "Cost", "Of cost"],
    rows: rows.every(({ label }) => label === UNKNOWN) ? [] : rows,
  };
}

export function breakdownSection({ byAgent, byTrigger, byDay, total }: ReportSummary): ReportSection {
  const days = Object.entries(byDay);
  return section(
    "By agent, trigger and day",
    [
      breakdownTable("Agent", Object.entries(byAgent), total),
      breakdownTable("Trigger", Object.entries(byTrigger), total),
      breakdownTable("Day (UTC)", days.slice(-MAX_DAYS_SHOWN), total),
    ],
    [
      days.length > MAX_DAYS_SHOWN &&
        `These are the last ${MAX_DAYS_SHOWN} days of work. --json has the others.`,
    ],
  );
}

function spendingTable(heading: string, dearest: readonly Spending[], total: UsageTotals): ReportTable {
  return {
    head: [heading, "Began", "Requests", "By subagents", "Time", "Cost", "Of cost"],
    rows: dearest
      .filter(({ costUsd }) => costUsd !== null)
      .map(({ session, from, requests, subagentRequests, durationMs, costUsd }) => ({
        label: session ?? UNKNOWN,
        share: shareOfCost(costUsd, total) ?? 0,
        cells: [
          from === null ? UNKNOWN : utcMinute(from),
          whole(requests),
          whole(subagentRequests),
          duration(durationMs),
          dollars(costUsd),
          percentOf(shareOfCost(costUsd, total)),
        ],
      })),
  };
}

export function dearestSection({ turns, conversations, total }: ReportSummary): ReportSection {
  const listedCost = turns.dearest.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
  return section(
    "Dearest turns and conversations",
    [
      spendingTable("Turn in", turns.dearest, total),
      spendingTable("Conversation", conversations.dearest, total),
    ],
    [
      listedCost > 0 &&
        turns.count > turns.dearest.length &&
        `The dearest ${turns.dearest.length} of ${counted(turns.count, "turn")} hold ${percentOf(shareOfCost(listedCost, total))} of the cost.`,
    ],
  );
}
