import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { FindSecrets, Range } from "./excerpt.ts";

const NAME = String.raw`(?:secret|token|passw(?:or)?d|passphrase|pwd|credential|authorization|cookie|(?:api|access|account|private|signing|encryption|auth|master)[_-]?key|_key|_auth|(?<![a-z])pass(?![a-z]))[\w-]{0,24}`;
/** Arguments and outputs are often JSON, where quotes and white space come with backslashes. */
const QUOTE = String.raw`(?:\\{0,3}["'\x60])`;
const GAP = String.raw`(?:[ \t]|\\t){0,32}`;
const BREAK = String.raw`(?:\r?\n(?:\d+: )?|\\n)`;
/** To the end of the line, since types, prefixes and spaces leave no telling where a value starts or ends. */
const REST = String.raw`([^\n]+)`;
const ASSIGN = "(?::=|=>|[:=](?![:=]))";

const named = (pattern: string): RegExp => new RegExp(pattern, "dgi");

/**
 * What secretlint leaves alone. It aims at few false alarms and wants exact lengths, whereas here a miss
 * costs more than a mask. The secret is the group that matched, or else the whole match.
 */
const PATTERNS: readonly RegExp[] = [
  /(?<![A-Za-z0-9](?<!\\[nrt]))(?:sk|[sr]k_(?:live|test)|vck|gh[pousr]|github_pat|glpat|xox[a-z]|npm|hf|gsk|xai|pypi)[-_][\w-]{16,}/dg,
  /(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}/dg,
  /(?<![\w-](?<!\\[nrt]))eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/dg,
  /:\/\/(?:[^\s:/@]{0,128}:(?!\d{1,5}\/)([^\s"']{1,256})|([^\s:/@]{16,256}))@/dg,
  /\bbearer\s{1,4}([\w.~+/=-]{12,})|(?:\s-u|--user) ["']?[^\s:]{1,64}:([^\s"']+)/dgi,
  named(String.raw`${NAME}${QUOTE}?\]?(?: string)?${GAP}${ASSIGN}${GAP}(?:${BREAK}${GAP})?${REST}`),
  // No secret, but Jev's SDK takes it for an attachment, and throws when there is none.
  /<image:([0-9a-f]{32})>/dg,
  // A name and a value with no sign between them: flags, Dockerfiles, XML, calls and Kubernetes lists.
  named(
    String.raw`(?:(?:--|\bENV )[\w-]{0,32}${NAME} |${NAME}(?:>|${QUOTE}, ?(?=${QUOTE})|${QUOTE}?${BREAK}${GAP}value:))${REST}`,
  ),
];

const PRIVATE_KEYS: readonly RegExp[] = [
  /-----BEGIN [A-Z ]{0,24}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/dg,
  // The end of a key whose beginning is out of view.
  /^(?:(?!-----BEGIN )[\s\S])*?-----END [A-Z ]{0,24}PRIVATE KEY/dg,
];

/** Shorter keys are placeholders, and masking them would shred ordinary words. */
const MIN_KEY_LENGTH = 6;
/** How far beyond a range a secret that touches it can begin or end. */
const MARGIN = 4096;

/** The whole lines of `range` and the one before them. Only a private key can begin further back. */
function nearbyLines(window: string, [start, end]: Range): Range {
  const lineStart = (at: number): number => (at <= 0 ? 0 : window.lastIndexOf("\n", at - 1) + 1);
  return [lineStart(lineStart(start) - 1), window.indexOf("\n", end) + 1 || window.length];
}

function matches(patterns: readonly RegExp[], text: string): Range[] {
  const found: Range[] = [];
  for (const pattern of patterns) {
    // `matchAll` would copy the pattern on every call.
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const range = match.indices?.findLast((each) => each !== undefined);
      if (range) found.push(range);
    }
  }
  return found;
}

function occurrences(key: string | undefined, text: string): Range[] {
  const found: Range[] = [];
  if (!key || key.length < MIN_KEY_LENGTH) return found;
  for (let at = text.indexOf(key); at !== -1; at = text.indexOf(key, at + 1))
    found.push([at, at + key.length]);
  return found;
}

/** All that secretlint finds is a URL or holds a long unbroken run, and most code has neither. */
const MAY_HOLD_KEY = /[\w+/-]{20}|:\/\//;

/** Runs secretlint's rules directly: its engine is asynchronous, and obeys `secretlint-disable` in the text. */
function createLinter(): (text: string) => Range[] {
  const found: Range[] = [];
  const context = {
    createTranslator: () => () => "",
    report: ({ range }: { range: Range }) => found.push(range),
  } as unknown as SecretLintRuleContext;
  const scanners = rules
    .filter(({ meta }) => !meta.id.endsWith("filter-comments"))
    .map((rule) => rule.create(context, {}));
  return (content) => {
    if (!MAY_HOLD_KEY.test(content)) return [];
    for (const scanner of scanners)
      void scanner.file?.({ content, filePath: "", ext: "" } as SecretLintSourceCode);
    return found.splice(0);
  };
}

const shift = (ranges: readonly Range[], by: number): Range[] =>
  ranges.map(([start, end]) => [start + by, end + by]);

/** Finds well-known key formats, private keys, URL passwords, secret-named assignments and `ownKeys`. */
export function createFindSecrets(ownKeys: () => readonly (string | undefined)[]): FindSecrets {
  const lint = createLinter();
  return (text, [start, end]) => {
    const offset = Math.max(0, start - MARGIN);
    const window = text.slice(offset, end + MARGIN);
    const [from, to] = nearbyLines(window, [start - offset, end - offset]);
    const lines = window.slice(from, to);
    const inLines = [
      ...lint(lines),
      ...matches(PATTERNS, lines),
      ...ownKeys().flatMap((key) => occurrences(key, lines)),
    ];
    const inWindow = window.includes("PRIVATE KEY") ? matches(PRIVATE_KEYS, window) : [];
    return [...shift(inLines, offset + from), ...shift(inWindow, offset)];
  };
}
