import { parseFields, string } from "../../values.ts";
import { commandKind, isQuery } from "./command-kind.ts";
import { headAndTail } from "./head-and-tail.ts";
import { type Invocation, parseShell } from "./parse-shell.ts";
import { type CallKind, dominant } from "./trigger.ts";

/** What a tool call does, and how far its output and exit code can be believed. It holds none of its text. */
export interface CallFacts {
  readonly kind: CallKind;
  /** All that it does: `npm test && git diff` is a read, and yet runs a check. */
  readonly kinds: readonly CallKind[];
  /** How many programs it runs. The exit code speaks only for the last. */
  readonly programs: number;
  /** An exit code of 1 would be an answer, such as "no match". */
  readonly isQuery: boolean;
}

/** Names are compared in lower case and without underscores, so `TodoWrite` is `todo_write`. */
const TOOLS: readonly (readonly [CallKind, RegExp])[] = [
  ["read", /^(?:read|readfile|notebookread|viewimage|webfetch|skill)$/],
  ["search", /^(?:grep|grepfiles|find|(?:web|code|tool)search)$/],
  ["edit", /^(?:applypatch(?:call)?|patch|(?:multi|notebook)?edit|write|writefile)$/],
  ["poll", /^(?:wait|waitagent|sleep|bashoutput|taskoutput)$/],
  [
    "bookkeeping",
    /^(?:glob|list|listdir|ls|todo(?:write|read)|updateplan|task(?:create|update|list|get|stop)|closeagent|killshell)$/,
  ],
];
const SHELL_TOOL = /^(?:bash|shell|(?:exec|shell|run)command|(?:local)?shellcall)$/;
/** These take JavaScript that calls the other tools: `text(await tools.exec_command({cmd: "ls"}))`. */
const SCRIPT_TOOL = /^(?:exec|execute)$/;

/** A tool's name, or a string with the key before it. Matching every string keeps its contents from being read. */
const SCRIPT_TOKEN =
  /\btools\.(?<tool>\w+)|(?:(?:\b|["'])(?<key>cmd|command|chars)["']?\s*:\s*)?(?<quote>["'`])(?<text>(?:\\[\s\S]|(?!\k<quote>)[^\\])*)\k<quote>?/g;

/** The use of one tool. `input` is a shell's command line, or what is typed into a running program. */
interface ToolUse {
  readonly name: string;
  input?: string | undefined;
}

export function describeCall(name: string, text: string): CallFacts {
  const parts = partsOfCall(name, text);
  const invocations = parts.filter((part) => typeof part !== "string");
  const kinds = [
    ...new Set(parts.flatMap((part) => (typeof part === "string" ? part : (commandKind(part) ?? [])))),
  ];
  const last = invocations.at(-1);
  return {
    kind: dominant(kinds),
    kinds,
    programs: invocations.length,
    // In `grep -q x f && cat f` the chain stops at the query.
    isQuery: last !== undefined && (isQuery(last) || (invocations.some(isQuery) && onlyShowsText(kinds))),
  };
}

/** The kind of each tool that a call uses, and in place of a shell the programs that it runs. */
export function partsOfCall(name: string, text: string): (CallKind | Invocation)[] {
  return toolUses(plainName(name), text).flatMap(partsOf);
}

/** Talk of failure in such a call's output is only talk. */
export function onlyShowsText(kinds: readonly CallKind[]): boolean {
  return kinds.every((kind) => kind === "read" || kind === "search" || kind === "bookkeeping");
}

function plainName(name: string): string {
  return name.slice(0, 80).toLowerCase().replaceAll("_", "");
}

function toolUses(name: string, text: string): ToolUse[] {
  const isScript = SCRIPT_TOOL.test(name);
  if (!isScript && !SHELL_TOOL.test(name) && name !== "writestdin") return [{ name }];
  const args = parseFields(text);
  if (isScript) return usesInScript(string(args?.code) ?? text);
  if (!args) return [{ name, input: text }];
  const input = args.command ?? args.cmd ?? args.chars;
  return [{ name, input: Array.isArray(input) ? input.map(quoted).join(" ") : string(input) }];
}

function quoted(word: unknown): string {
  return `'${string(word)?.replaceAll("'", "'\\''") ?? ""}'`;
}

function usesInScript(script: string): ToolUse[] {
  const uses: ToolUse[] = [];
  for (const { groups = {} } of headAndTail(script, " tools.omitted ").matchAll(SCRIPT_TOKEN)) {
    const use = uses.at(-1);
    if (groups.tool) uses.push({ name: plainName(groups.tool) });
    else if (groups.key && use)
      use.input ??= groups.text?.replace(/\\(.)/gs, (_, char) => (char === "n" ? "\n" : char));
  }
  return uses.length > 0 ? uses : [{ name: "" }];
}

function partsOf({ name, input }: ToolUse): (CallKind | Invocation)[] {
  if (name === "writestdin") return [input ? "other" : "poll"];
  if (SHELL_TOOL.test(name)) return input ? parseShell(input) : ["other"];
  return [TOOLS.find(([, names]) => names.test(name))?.[0] ?? "other"];
}
