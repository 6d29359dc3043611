import { rules } from "@secretlint/secretlint-rule-preset-recommend";
import type { SecretLintRuleContext, SecretLintSourceCode } from "@secretlint/types";
import type { FindSecrets } from "../routing/excerpt.ts";

const NAME = String.raw`(?:secret|token|passw(?:or)?d|passphrase|pwd|credentials?|(?:api|access|private|secret|signing|encryption|auth)[_-]?key|_key|_pass|_auth)(?:[_-]\w{1,24}|s)?`;
/** Arguments and outputs are often JSON, where a quote comes with backslashes. */
const QUOTE = String.raw`\\{0,3}["'\x60]`;
const VALUE = String.raw`(?:\\{0,3}"((?:[^"\\\n]|\\[^"\n])+)|'([^'\n]+)|\x60([^\x60\n]+)|([^\s"'\x60]+))`;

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
  /:\/\/[^\s:/@]{0,128}:([^\s/]{1,256})@/dg,
  /\bbearer\s{1,4}([\w.~+/=-]{12,})/dgi,
  new RegExp(
    String.raw`(?:authorization|cookie)(?:${QUOTE})?[ \t]{0,8}[:=][ \t]{0,8}(?:${QUOTE})?([^\n"']+)`,
    "dgi",
  ),
  new RegExp(String.raw`${NAME}(?:${QUOTE})?\]?[ \t]{0,32}(?::=|=>|[:=](?![:=]))[ \t]{0,32}${VALUE}`, "dgi"),
  new RegExp(String.raw`--[\w-]{0,24}${NAME} ${VALUE}|(?:\s-u|--user) ["']?[^\s:]{1,64}:([^\s"']+)`, "dgi"),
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
