import { type Command, forEachChild, parse, type Redirection, type SyntaxNode } from "unbash";
import { headAndTail } from "./head-and-tail.ts";

/** One program that a command line runs. */
export interface Invocation {
  /** Its name without a folder, then its arguments without quotes. */
  readonly words: readonly string[];
  /** It reads the output of the one before. */
  readonly piped: boolean;
  /** The file that its output is redirected to. */
  readonly writesTo?: string | undefined;
}

const UNKNOWN: Invocation = { words: ["?"], piped: false };

/** In a here-document or a quote this is mere text. Elsewhere it is an unknown program, as the cut part may be. */
const GAP = "\nomitted-commands\n";

const SHELL = /^(?:ba|z|da)?sh$/;
const MAX_NESTED_SHELLS = 2;
const MAX_PROGRAMS = 64;
/** The parser's time grows with the square of their depth. */
const MAX_SUBSTITUTIONS = 64;
const SUBSTITUTION = /[$<>]\(/;

/** Programs that run the rest of their arguments. */
const WRAPPER =
  /^(?:sudo|env|time|timeout|nice|nohup|stdbuf|xargs|xvfb-run|cross-env|corepack|[np]?npx|bunx|uvx|python[\d.]* -m|(?:uv|poetry|pipenv|pdm|hatch|conda|coverage) run|(?:npm|pnpm|yarn|bundle|mise) (?:exec|dlx))(?= )/;
/** What may stand between a wrapper and its program: an option, a variable or a duration. */
const WRAPPER_ARGUMENT = /^(?:-|\w+=|[\d.]+[smh]?$|\{\}$)/;

/** The programs that a command line runs, in order. `cd app && CI=1 npx jest | tail` gives cd, jest and tail. */
export function parseShell(commandLine: string, depth = 0): Invocation[] {
  const text = headAndTail(commandLine, GAP);
  if (text.split(SUBSTITUTION).length > MAX_SUBSTITUTIONS) return [UNKNOWN];
  const found: Invocation[] = [];

  function visit(node: SyntaxNode, piped: boolean): void {
    if (node.type === "Command") found.push(...invocationsOf(node, piped, depth));
    else if (node.type === "TestCommand") found.push({ words: ["test"], piped });
    else if (node.type === "Pipeline")
      for (const [index, command] of node.commands.entries()) visit(command, piped || index > 0);
    // A substitution within a word only supplies an argument.
    else if (node.type !== "Word") forEachChild(node, (child) => visit(child, piped));
  }

  try {
    const script = parse(text);
    if (script.errors?.length) found.push(UNKNOWN);
    visit(script, false);
  } catch {
    // Deep enough nesting overflows the parser's stack.
    return [UNKNOWN];
  }
  return found.length > MAX_PROGRAMS ? [UNKNOWN, ...found.slice(-MAX_PROGRAMS)] : found;
}

function invocationsOf({ name, args, redirects }: Command, piped: boolean, depth: number): Invocation[] {
  if (!name) return [];
  const words = unwrap([name, ...args].map((word) => (word.type === "Word" ? word.value : word.text)));
  const [program = "", option = "", inner] = words;
  if (SHELL.test(program) && /^-[a-z]*c$/.test(option) && inner && depth < MAX_NESTED_SHELLS)
    return parseShell(inner, depth + 1);
  return [{ words, piped, writesTo: redirects.map(fileWritten).findLast(Boolean) }];
}

function unwrap(words: readonly string[]): string[] {
  for (let start = 0; ; ) {
    const program = programName(words[start] ?? "");
    const wrapper = WRAPPER.exec([program, ...words.slice(start + 1, start + 3)].join(" "))?.[0];
    if (!wrapper) return [program, ...words.slice(start + 1)];
    start += wrapper.split(" ").length;
    while (WRAPPER_ARGUMENT.test(words[start] ?? "")) start++;
  }
}

function programName(path: string): string {
  // A project's `bin/test` is not the shell's `test`.
  return path.endsWith("/test") ? "./test" : path.slice(path.lastIndexOf("/") + 1);
}

function fileWritten(redirect: Redirection): string | undefined {
  if (redirect.type !== "Redirect" || !/^&?>[>|]?$/.test(redirect.operator)) return undefined;
  const ofErrors = redirect.descriptor?.type === "FileDescriptor" && redirect.descriptor.value === 2;
  return ofErrors || redirect.target?.value.startsWith("/dev/") ? undefined : redirect.target?.value;
}
