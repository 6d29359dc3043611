import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { FindSecrets } from "../routing/excerpt.ts";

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
  /-----BEGIN [A-Z ]{0,24}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/dg,
  // The end of a key whose beginning is out of view.
  /^(?:(?!-----BEGIN )[\s\S])*?-----END [A-Z ]{0,24}PRIVATE KEY/dg,
  /:\/\/(?:[^\s:/@]{0,128}:(?!\d{1,5}\/)([^\s"']{1,256})|([^\s:/@]{16,256}))@/dg,
  /\bbearer\s{1,4}([\w.~+/=-]{12,})|(?:\s-u|--user) ["']?[^\s:]{1,64}:([^\s"']+)/dgi,
  named(String.raw`${NAME}${QUOTE}?\]?(?: string)?${GAP}${ASSIGN}${GAP}(?:${BREAK}${GAP})?${REST}`),
  // A name and a value with no sign between them: flags, Dockerfiles, XML, calls and Kubernetes lists.
  named(
    String.raw`(?:(?:--|\bENV )[\w-]{0,32}${NAME} |${NAME}(?:>|${QUOTE}, ?(?=${QUOTE})|${QUOTE}?${BREAK}${GAP}value:))${REST}`,
  ),
];

/** Shorter keys are placeholders, and masking them would shred ordinary words. */
const MIN_KEY_LENGTH = 6;

/** Finds well-known key formats, private keys, URL passwords, secret-named assignments and `ownKeys`. */
export function createFindSecrets(ownKeys: () => Iterable<string | undefined>): FindSecrets {
  let found: (readonly [number, number])[] = [];
  // Run directly, because secretlint's engine is asynchronous and obeys `secretlint-disable` in the text.
  const context = {
    createTranslator: () => () => "",
    report: ({ range }: { range: readonly [number, number] }) => found.push(range),
  } as unknown as SecretLintRuleContext;
  const scanners = rules
    .filter((rule) => !rule.meta.id.endsWith("filter-comments"))
    .map((rule) => rule.create(context, {}));

  return (text) => {
    found = [];
    const source = { content: text, filePath: "", ext: "" } as SecretLintSourceCode;
    for (const scanner of scanners) void scanner.file?.(source);
    for (const pattern of PATTERNS) {
      for (const { indices } of text.matchAll(pattern)) {
        const range = indices?.findLast((each) => each !== undefined);
        if (range) found.push(range);
      }
    }
    for (const key of ownKeys()) {
      if (!key || key.length < MIN_KEY_LENGTH) continue;
      for (let at = text.indexOf(key); at !== -1; at = text.indexOf(key, at + 1))
        found.push([at, at + key.length]);
    }
    return found;
  };
}
