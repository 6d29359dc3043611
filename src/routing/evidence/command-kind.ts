import type { Invocation } from "./parse-shell.ts";
import type { CallKind } from "./trigger.ts";

/** Matches a command that begins with one of these patterns, as whole words. */
const startsWith = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})(?: |$)`);

const TASK_RUNNER =
  "npm|pnpm|yarn|bun|deno|turbo|nx|make|just|task|mise|rake|cargo|go|dotnet|swift|mix|zig|bazel|mvnw?|gradlew?|composer";
const CHECK_TASK = "tests?|lint|check|typecheck|type-check|build|compile|verify|vet|clippy|tsc|vitest|jest";
const RUN_CHECK = `(?:${TASK_RUNNER})(?: -\\S+(?: \\S+)?| run| workspace \\S+| clean){0,4} (?:${CHECK_TASK})(?:[:_-]\\S+)?`;
/** Any words, up to the one that matters. */
const LATER = "(?: \\S+)*?";

/** The first row that matches wins. */
const KINDS: readonly (readonly [CallKind, RegExp])[] = [
  [
    "edit",
    startsWith(
      `(?:sed|perl)${LATER} (?:-[a-zA-Z]{0,3}i\\S*|--in-place\\S*)`,
      `(?:prettier|biome|eslint|ruff)${LATER} (?:--write|--fix|format)`,
      "apply_patch|patch|git (?:apply|mv|rm|restore)|gofmt|goimports|rustfmt|black|isort|(?:cargo|go) fmt|cp|mv|rm",
    ),
  ],
  [
    "check",
    startsWith(
      RUN_CHECK,
      "pytest|unittest|tox|nox|jest|vitest|mocha|rspec|phpunit|ctest|playwright test|node(?: -\\S+)* --(?:test|check)",
      "tsc|eslint|biome|oxlint|prettier|ruff|mypy|pyright|flake8|pylint|py_compile|golangci-lint|shellcheck|rubocop",
      "make$|\\./test|bash -n|git diff --check|(?:python[\\d.]* )?\\S*manage\\.py test",
      // A project's own script, such as `./run-tests.sh` or `python tests/test_io.py`.
      "(?:(?:python[\\d.]*|node|bash|sh) (?:\\S*/)?)?(?:run[_-]?)?(?:tests?|checks?|lint)(?:[_-]\\w+)?\\.(?:sh|py|m?js)",
    ),
  ],
  ["poll", startsWith("sleep|wait|gh run watch|gh pr checks")],
  [
    "bookkeeping",
    startsWith(
      "git (?:status|add|commit|push|fetch|pull|branch|checkout|switch|stash(?! show)|tag|remote|rev-parse|worktree)",
      "ls|tree|pwd|mkdir|touch|chmod|date|whoami",
    ),
  ],
  ["search", startsWith("[ef]?grep|rg|ag|find|fd|which|command -v|git (?:grep|ls-files|ls-tree)")],
  [
    "read",
    startsWith(
      "cat|bat|head|tail|less|nl|sed|awk|jq|yq|cut|sort|uniq|tr|column|wc|stat|file|diff|cmp",
      "git (?:diff|show|log|blame|stash show)|gh \\w+ (?:view|diff|list)",
    ),
  ],
  // No list of wrappers is complete: `docker exec app npm test`, `$PYTHON -m pytest`.
  ["check", startsWith(`\\S+${LATER} (?:${RUN_CHECK}|-m (?:pytest|unittest))`)],
];

/** These set the stage, or print what the model wrote itself. */
const INCIDENTAL = startsWith("cd|pushd|popd|export|unset|set|source|\\.|echo|printf|true|:|test|\\[");
const WRITER = startsWith("cat|echo|printf|sed|awk|jq");

/** Their exit code of 1 is an answer, such as "no match" or "the files differ". */
const QUERY = startsWith(
  "[efp]?grep|rg|ag|diff|cmp|test|\\[|which|command -v",
  `git (?:grep|check-ignore|merge-base --is-ancestor|diff${LATER} --(?:exit-code|quiet|no-index))`,
);

const MAX_WORDS = 12;

/** The words as one line, without the options that git takes before its subcommand. */
function lineOf({ words }: Invocation): string {
  return words
    .slice(0, MAX_WORDS)
    .map((word) => word.replace(/\s/g, "_"))
    .join(" ")
    .replace(/^git(?: -[Cc] \S+| --\S+)+/, "git");
}

/** What one program of a command line does. Nothing for `cd`, or for the `tail` of `npm test | tail`. */
export function commandKind(invocation: Invocation): CallKind | undefined {
  const line = lineOf(invocation);
  if (invocation.writesTo && !invocation.piped && WRITER.test(line)) return "edit";
  if (line.startsWith("tee ")) return invocation.piped ? undefined : "edit";
  if (INCIDENTAL.test(line)) return undefined;
  const kind = KINDS.find(([, pattern]) => pattern.test(line))?.[0] ?? "other";
  return invocation.piped && (kind === "read" || kind === "search") ? undefined : kind;
}

export function isQuery(invocation: Invocation): boolean {
  return QUERY.test(lineOf(invocation));
}
