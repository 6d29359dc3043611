import { closeSync, existsSync, fstatSync, openSync, readFileSync, readSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { errorLabel, UserFacingError } from "../errors.ts";
import { configPaths } from "../hosts/opencode/config/files.ts";
import { explainQuota, explainStep } from "../log/explain.ts";
import { rotatedFiles } from "../log/files.ts";
import type { DecisionRecord } from "../log/record.ts";
import { defaultLogPath } from "../settings/paths.ts";
import { parseFields, string } from "../values.ts";

// A status line runs this again and again, so it loads no package, and reads only the end of the log.

/** Some thousands of steps. */
const TAIL_BYTES = 4 << 20;
/** Claude Code writes at once. Another caller may leave the pipe open and write nothing. */
const STDIN_WAIT_MS = 200;
const WATCH_MS = 250;

export async function status(args: string[]): Promise<void> {
  const { file, session: named, watch } = readArguments(args);
  const path = file ?? (await findLog());
  const session = named ?? (watch ? undefined : await sessionOnStdin());
  let shown: string | null | undefined;

  async function show(): Promise<void> {
    const steps = await recentSteps(path, session);
    const id = steps?.latest.request_id ?? null;
    if (id === shown) return;
    shown = id;
    const time = watch && steps ? `${new Date(steps.latest.ts).toTimeString().slice(0, 8)} ` : "";
    const text = steps ? describe(steps.latest, steps.first) : "jev: no step yet";
    // A log may hold anything.
    console.log(time + text.replace(/\p{C}/gu, "\ufffd"));
  }

  process.stdout.once("error", () => process.exit());
  if (!watch) return show();
  // `watchFile` takes its first look later, and would miss a step that is logged meanwhile.
  for (let seen: number | undefined; ; await sleep(WATCH_MS)) {
    const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
    if (size !== seen) await show();
    seen = size;
  }
}

function readArguments(args: string[]): { file: string | undefined; session?: string; watch?: boolean } {
  try {
    const options = { session: { type: "string" }, watch: { type: "boolean" } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    return { ...values, file: positionals[0] };
  } catch {
    throw new UserFacingError("usage", "Use: status [file] [--session <id>] [--watch]");
  }
}

/** Reading the settings takes longer than all the rest, so that is done only if something may have moved the log. */
async function findLog(): Promise<string> {
  const { env } = process;
  const mayMove = (file: string): boolean => /decisionsLogPath|stateDir/.test(readFileSync(file, "utf8"));
  if (!configPaths(env, process.cwd()).some(mayMove)) {
    const path = defaultLogPath(env);
    if (path) return path;
  }
  return (await import("./shared/user-setup.ts")).pluginLog().path;
}

async function sessionOnStdin(): Promise<string | undefined> {
  if (fstatSync(0).isCharacterDevice()) return undefined;
  let text = "";
  const timer = setTimeout(() => process.stdin.destroy(), STDIN_WAIT_MS);
  process.stdin.setEncoding("utf8").on("data", (chunk) => (text += chunk));
  await new Promise((resolve) => process.stdin.once("end", resolve).once("close", resolve));
  clearTimeout(timer);
  return string(parseFields(text.trim())?.session_id);
}

/** The latest step, and its conversation's first if that is still in reach. */
async function recentSteps(
  path: string,
  session: string | undefined,
): Promise<{ latest: DecisionRecord; first: DecisionRecord | undefined } | undefined> {
  let tail = tailOf(path);
  let latest = findStep(tail, session, "last");
  if (!latest) {
    const rotated = (await rotatedFiles(path).catch(() => [])).at(-1);
    tail = rotated ? tailOf(rotated) : tail;
    latest = findStep(tail, session, "last");
  }
  const first = latest?.quota && latest.session ? findStep(tail, latest.session, "first") : undefined;
  return (
    latest && { latest, first: first?.lineage_status === "new" && first.ts !== latest.ts ? first : undefined }
  );
}

function tailOf(path: string): Buffer {
  if (!existsSync(path)) return Buffer.alloc(0);
  try {
    const file = openSync(path, "r");
    const { size } = fstatSync(file);
    const tail = Buffer.allocUnsafe(Math.min(size, TAIL_BYTES));
    const length = readSync(file, tail, { position: size - tail.length });
    closeSync(file);
    return tail.subarray(0, length);
  } catch (error) {
    throw new UserFacingError("unreadable_log", `Cannot read ${path} (${errorLabel(error)}).`);
  }
}

function findStep(
  tail: Buffer,
  session: string | undefined,
  which: "first" | "last",
): DecisionRecord | undefined {
  const word = JSON.stringify(session ?? "JevDecision");
  let at = which === "first" ? tail.indexOf(word) : tail.lastIndexOf(word);
  while (at !== -1) {
    const start = tail.lastIndexOf("\n", at) + 1;
    const end = (tail.indexOf("\n", at) + 1 || tail.length + 1) - 1;
    const line = parseFields(tail.toString("utf8", start, end).trim());
    const isStep = line?.event === "JevDecision" && line.kind !== "side";
    if (isStep && (session === undefined || line.session === session)) return line as DecisionRecord;
    if (which === "first") at = tail.indexOf(word, end);
    else at = start === 0 ? -1 : tail.lastIndexOf(word, start - 1);
  }
  return undefined;
}

/** For example `jev: low · after a read · jev 82% · your own: medium · 5-hour limit: 42% used`. */
function describe(step: DecisionRecord, first: DecisionRecord | undefined): string {
  const own = step.own_effort ? [`your own: ${step.own_effort}`] : [];
  const parts = [
    step.effort ?? "default",
    explainStep(step),
    ...own,
    ...explainQuota(step.quota, first?.quota),
  ];
  return `jev: ${parts.join(" · ")}`;
}
