import { type Effort, isEffort } from "../routing/effort.ts";

/** What a name says about its model, however a provider spells it. */
export interface ParsedModelName {
  /** `gpt`, or `claude-` and the family, such as `claude-opus`. */
  readonly line: string;
  readonly major: number;
  readonly minor: number;
  /** What follows the version and tells models or prices apart, such as `-sol-fast`. */
  readonly suffix: string;
  /** The effort in a name such as `gpt-6-sol(high)`, which a gateway applies to the whole request. */
  readonly effort: Effort | undefined;
}

/** Longer than any real name, which a Bedrock ARN comes nearest to. */
const MAX_LENGTH = 512;

/** `openai/`, `us.anthropic.`, `openai:` and `anthropic-`. */
const NAMESPACE = /^(?:.*\/)?(?:[a-z-]+[.:])*?(?:(?:openai|anthropic|databricks)-+)?(?=gpt|claude)/;
/** `(high)`, a thinking budget such as `(8192)`, and `[1m]`. */
const SETTINGS = /\s*(?:\(\w*\)|\[\w*\])/g;
/** `:free` and the like have prices of their own, so they stay in the name. */
const PRICED_TAG = /^:(?:free|batch|flex|priority|fast|pro)$/;
/** `:nitro`, `@default`, Bedrock's `-v1`, and a date in either vendor's form. */
const SAME_MODEL = /[:@][\w.-]*|-v\d\b|-20\d\d-?\d\d-?\d\d\b/g;
/** Some gateways put the version first, as in `claude-5.5-haiku`. */
const VERSION_FIRST = /^claude-(\d+(?:-\d+)?)-([a-z]+)/;
/** Some leave out the dot: Azure's `gpt-35-turbo` is 3.5, and `gpt-61-sol` is 6.1. */
const NAME = /^(gpt|claude-[a-z]+)-(1\d|\d)(?:-?(\d\d?))?(-[a-z\d-]{1,80})?$/;

/** Yields nothing for a name that shows no version of GPT or Claude. */
export function parseModelName(given: string): ParsedModelName | undefined {
  if (given.length > MAX_LENGTH) return undefined;
  const name = given
    .trim()
    .toLowerCase()
    .replace(SETTINGS, "")
    .replace(NAMESPACE, "")
    .replace(SAME_MODEL, (part) => (PRICED_TAG.test(part) ? `-${part.slice(1)}` : ""))
    .replace(/[._]/g, "-")
    .replace(VERSION_FIRST, "claude-$2-$1");
  const [, line, major, minor = "0", suffix = ""] = NAME.exec(name) ?? [];
  if (!line) return undefined;
  return { line, major: Number(major), minor: Number(minor), suffix, effort: effortIn(given) };
}

function effortIn(name: string): Effort | undefined {
  const word = /\((\w+)\)\s*$/.exec(name)?.[1]?.toLowerCase();
  return isEffort(word) ? word : undefined;
}

/**
 * The name to look a model up by. `knownAs` counts only where the name on the wire says nothing, as that of an
 * Azure deployment or an alias may.
 */
export function nameToLookUp(name: string, knownAs: string | undefined): string {
  if (!knownAs || parseModelName(name)) return name;
  const effort = effortIn(name);
  return effort ? `${knownAs}(${effort})` : knownAs;
}
