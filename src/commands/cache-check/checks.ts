import { isDeepStrictEqual } from "node:util";
import { percent } from "../../format.ts";
import { type Fields, fields } from "../../values.ts";
import type { CacheCheckArm, Sent } from "./script.ts";

export interface CheckResult {
  readonly passed: boolean;
  readonly text: string;
}

const MIN_CACHED_SHARE = 0.5;
const TOLERATED_LOSS = 0.1;
const MIN_REASONING_RATIO = 1.25;

const itemsOf = ({ outgoing }: Sent): Fields[] => [outgoing.input].flat().map(fields);
const isUpdate = (item: Fields | undefined): boolean => item?.type === "configuration_update";
const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export function checkPlacement(sent: readonly Sent[]): CheckResult {
  const wrong = sent.filter((each) => {
    const items = itemsOf(each);
    const effort = fields((items.findLast(isUpdate) ?? each.outgoing).reasoning).effort;
    const adjacent = items.some((item, index) => isUpdate(item) && isUpdate(items[index + 1]));
    return effort !== each.effort || adjacent || (each.what === "problem" && !isUpdate(items.at(-1)));
  });
  return wrong.length === 0
    ? {
        passed: true,
        text: `Placement: all ${sent.length} requests state their effort, and no two updates touch.`,
      }
    : {
        passed: false,
        text: `Placement: ${wrong.length} requests went out without their update (${wrong[0]?.record.reason}).`,
      };
}

export function checkPrefixes(sent: readonly Sent[]): CheckResult {
  const broken = sent.filter((each, index) => {
    const before = sent[index - 1];
    if (before?.conversation !== each.conversation) return false;
    const earlier = itemsOf(before);
    return !isDeepStrictEqual(
      [before.outgoing.reasoning, earlier],
      [each.outgoing.reasoning, itemsOf(each).slice(0, earlier.length)],
    );
  });
  return broken.length === 0
    ? {
        passed: true,
        text: "Prefixes: every request extends the one before, through a retry and a tool result.",
      }
    : { passed: false, text: `Prefixes: ${broken.length} requests depart from the one before.` };
}

export function checkCaching(sent: readonly Sent[]): CheckResult {
  const share = (arm: CacheCheckArm): number => {
    const later = sent
      .filter((each) => each.arm === arm && each.what !== "first prompt")
      .map(({ record }) => record);
    return (
      sum(later.map((each) => each.cached_input_tokens ?? Number.NaN)) /
      sum(later.map((each) => each.input_tokens ?? Number.NaN))
    );
  };
  const [fixed, adaptive] = [share("fixed"), share("adaptive")];
  if (Number.isNaN(fixed + adaptive))
    return { passed: false, text: "Cache: the upstream reports no cached token counts." };
  const figures = `Cache: ${percent(fixed)} of input cached at a fixed effort, ${percent(adaptive)} with updates.`;
  if (fixed < MIN_CACHED_SHARE)
    return { passed: false, text: `${figures} The upstream does not cache these requests at all reliably.` };
  if (adaptive < fixed - TOLERATED_LOSS)
    return { passed: false, text: `${figures} Updates cost the cache here.` };
  return { passed: true, text: figures };
}

export function checkEffortApplied(sent: readonly Sent[]): CheckResult {
  const tokens = (arm: CacheCheckArm): number[] =>
    sent.filter((each) => each.arm === arm).map(({ record }) => record.reasoning_tokens ?? Number.NaN);
  const [low, high] = [tokens("low"), tokens("high")];
  if (Number.isNaN(sum(low) + sum(high)))
    return { passed: false, text: "Effort: the upstream reports no reasoning token counts." };
  const figures = `Effort: reasoning tokens after tool output were ${low.join(", ")} at low and ${high.join(", ")} at high.`;
  // If updates were ignored, all three high runs would exceed all three low ones once in twenty checks.
  const separated = Math.min(...high) > Math.max(...low) && sum(high) >= MIN_REASONING_RATIO * sum(low);
  return {
    passed: separated,
    text: separated ? figures : `${figures} The upstream seems to strip or ignore updates.`,
  };
}
