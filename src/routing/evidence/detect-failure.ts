import { type CallFacts, onlyShowsText } from "./describe-call.ts";
import { headAndTail } from "./head-and-tail.ts";

/** What a tool's output says about how it ended. Wires rarely carry a flag for that. */
export interface OutputFacts {
  readonly chars: number;
  /** The exit code that the output states. Of several commands, the highest. */
  readonly exitCode: number | undefined;
  /** The wire marks it as an error. */
  readonly flagged: boolean;
  /** It opens as a tool's report of its own failure. */
  readonly toolError: boolean;
  /** The shell or a basic program complains, as in "cat: x: No such file or directory". */
  readonly shellError: boolean;
  /** It reads like a failed test run, a compiler's error or a crash. */
  readonly programError: boolean;
}

const anyOf = (patterns: RegExp[]): string => patterns.map(({ source }) => source).join("|");
const anywhere = (...patterns: RegExp[]): RegExp => new RegExp(anyOf(patterns), "m");
const atLineStart = (...patterns: RegExp[]): RegExp => new RegExp(`^(?:${anyOf(patterns)})`, "m");

/** A tool's own report of a failure comes first. */
const OPENING_CHARS = 300;
const TOOL_ERROR =
  /^\s*(?:\{\s*"error"\s*:\s*["{]|<tool_use_error>|(?:\w*error|fatal|enoent|eisdir|eacces)\b[^\n]{0,12}:|script failed|file not found|unsupported call|apply_patch verification failed|tool execution aborted|could not find (?:oldstring|the exact text|edits\[)|found (?:multiple matches|\d+ occurrences))/i;

/** A host states one exit code on a line of its own, or one in a field for each command of a script. */
const EXIT_LINE =
  /^(?:(?:Process |Command )?exited with (?:exit )?code |exit code:? |<returncode>)-?(\d+)(?:\.?\r?$|<)/im;
const EXIT_FIELD = /"exit_code": ?-?(\d+)/g;

const SHELL_ERROR = atLineStart(
  /(?:\/[\w/]{1,20}\/)?(?:(?:ba|z|da)?sh|cat|ls|cd|rm|cp|mv|mkdir|sed|awk|grep|rg|find|head|tail|nl|wc|jq): .{0,300}(?:No such file|not found|[Cc]an(?:no|')t |denied|[Ii]s a directory|[Nn]ot a directory|error|[Ii]nvalid|[Uu]nmatched|unterminated|unknown|unexpected|unrecognized|expression #|no matches)/,
  /fatal: |error: (?:pathspec|failed to push|Your local changes)|CONFLICT \(|husky - .{0,40} failed/,
);

/**
 * A search skips ahead only if all of its alternatives open alike, which nearly halves the time. So they are
 * grouped by their opening, and "3 failed" is found at `fail`, by looking back for the count.
 */
const PROGRAM_ERRORS: readonly RegExp[] = [
  atLineStart(
    // Test runners
    /[ \t]{0,8}(?:(?:--- )?FAIL(?:ED|URES)?\b|not ok \d|[#ℹ] fail [1-9]|Failed!)/,
    // Compilers and build tools
    /\S{1,200}\.go:\d+:\d+: |npm (?:ERR!|error) |g?make(?:\[\d+\])?: \*\*\*|\W{0,3}(?:ELIFECYCLE|ERR_PNPM_)/,
    // Crashes
    /Traceback \(most recent|panic: |thread '.{1,200} panicked|Exception in thread|Segmentation fault|Node\.js v\d/,
    /(?:E {3})?(?:[\w.]{0,80}(?:Error|Exception)(?: \[\w+\])?|ERROR|error): /,
  ),
  // Counts of failed tests
  anywhere(
    /fail(?<=(?<![\w.-])[1-9]\d* (?:(?:tests?|specs?|examples?) )?fail)(?:ed|ing|ures?)?(?![ \t]*[a-z]{3}|[\w-]|[:=] ?0)/,
    /\bFail(?:ures|ed): +[1-9]|[Ff]ailed with exit code [1-9]/,
  ),
  // Counts of errors, and a compiler's `a.c:3: error` or `error TS2345:`
  anywhere(
    /error(?<=\b[1-9]\d* error)s?(?:,| in | generated|\.?$)/,
    /error(?<=\([1-9]\d* error)s?, /,
    /error(?<=\berror)(?: [A-Z]{2,4}\d+|\[\w+\]):/,
    /error(?<=:\d+: (?:fatal )?error)\b/,
    /error(?<=: error): /,
  ),
  /Errors(?<=\bErrors): +[1-9]|BUILD FAIL(?:ED|URE)/,
  /exception(?<=\b[1-9]\d* exception)s?,|no tests ran/,
  /: (?:(?:command not found|No such file or directory|Permission denied)$|No module named |can't open file )/m,
];

// biome-ignore lint/suspicious/noControlCharactersInRegex: colours begin with the escape character.
const COLOUR = /(?:\u001b|\\u001b)\[[\d;]*m/g;

/** Enough of what a viewer returned. See `isViewer`. */
export function describeShownText(output: string, flagged = false): OutputFacts {
  const toolError = TOOL_ERROR.test(output.slice(0, OPENING_CHARS).replace(COLOUR, ""));
  return {
    chars: output.length,
    flagged,
    toolError,
    exitCode: undefined,
    shellError: false,
    programError: false,
  };
}

export function describeOutput(output: string, flagged = false): OutputFacts {
  const ends = headAndTail(output).replace(COLOUR, "");
  const line = EXIT_LINE.exec(ends);
  const codes = (line ? [line] : [...ends.matchAll(EXIT_FIELD)]).map((match) => Number(match[1]));
  // Some hosts wrap the output in JSON, which puts all of it on one line.
  const lines = ends.includes('"output":') ? ends.replace(/"output": ?"|(?:\\r)?\\n/g, "\n") : ends;
  return {
    ...describeShownText(output, flagged),
    exitCode: codes.length > 0 ? Math.max(...codes) : undefined,
    shellError: SHELL_ERROR.test(lines),
    programError: PROGRAM_ERRORS.some((pattern) => pattern.test(lines)),
  };
}

/** A tool such as `read`, which runs no program. Its text need not be searched for a program's errors. */
export function isViewer({ programs, kinds }: CallFacts): boolean {
  return programs === 0 && onlyShowsText(kinds);
}

/** `hostSays` is whether the host saw a non-zero exit, if it knows. The first line that applies wins. */
export function hasFailed(call: CallFacts, output: OutputFacts, hostSays: boolean | undefined): boolean {
  const { exitCode, flagged, toolError, shellError, programError } = output;
  if (isViewer(call)) return hostSays ?? (flagged || toolError);

  const showsText = onlyShowsText(call.kinds);
  const readsAsFailed = shellError || (!showsText && (toolError || programError));
  const exitedBadly = hostSays ?? (flagged || (exitCode === undefined ? undefined : exitCode !== 0));
  if (exitedBadly === undefined) return readsAsFailed || toolError;
  if (exitedBadly) return readsAsFailed || !call.isQuery || (exitCode ?? 1) > 1;
  // `npm test | tail` exits with the code of `tail`. A poll or a script does not show what it ran.
  return call.programs !== 1 && readsAsFailed;
}
