import { writeFile } from "node:fs/promises";
import { UserFacingError } from "../../errors.ts";
import { printable, tell } from "../shared/terminal.ts";
import { pluginLog } from "../shared/user-setup.ts";
import { fileIdentity, type LogFile, openLogs } from "./open-logs.ts";
import { parseSince } from "./parse-since.ts";
import { readLogs } from "./read-logs.ts";
import { createConversationAggregator } from "./recent-conversations.ts";
import { renderPage } from "./render-page.ts";
import { renderText } from "./render-text.ts";
import { createSummariser } from "./summary.ts";

export interface ReportFlags {
  readonly since?: string;
  readonly session?: string;
  readonly json?: boolean;
  readonly html?: string;
}

export async function report(named: readonly string[], flags: ReportFlags): Promise<void> {
  const since = flags.since === undefined ? undefined : parseSince(flags.since);
  const session = flags.session?.trim();
  if (session === "") throw new UserFacingError("invalid_flag", "--session needs a session's id.");
  if (flags.html === "") throw new UserFacingError("invalid_flag", "--html needs a file name.");

  const conversations = flags.html ? createConversationAggregator() : undefined;
  const summariser = createSummariser({ since, session }, conversations);
  const files = await (named.length > 0 ? openLogs(named, "Check the path.") : openPluginLog());
  try {
    if (flags.html) await refuseToOverwriteLog(flags.html, files);
    await readLogs(files, summariser.add);
  } finally {
    for (const { handle } of files) await handle.close();
  }

  const summary = summariser.summary();
  if (flags.html) await save(flags.html, renderPage(summary, conversations?.figures() ?? []));
  console.log(flags.json ? printable(JSON.stringify(summary, null, 2)) : renderText(summary));
}

function openPluginLog(): Promise<LogFile[]> {
  const { path, source } = pluginLog();
  tell(`Settings from ${source}.`);
  return openLogs([path], "The plugin writes it at its first request. To read another log, name its file.");
}

/** `report --html decisions.jsonl` is an easy mistake, and would overwrite the log. */
async function refuseToOverwriteLog(page: string, files: readonly LogFile[]): Promise<void> {
  const target = await fileIdentity(page);
  if (/\.jsonl$/i.test(page) || files.some(({ identity }) => identity === target))
    throw new UserFacingError(
      "invalid_flag",
      `--html would write over the log ${page}. Name the page to write, such as report.html.`,
    );
}

async function save(path: string, page: string): Promise<void> {
  await writeFile(path, page).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UserFacingError(
      "unwritable",
      `Cannot write ${path} (${code}). Name a file in a folder that exists and is writable.`,
    );
  });
  tell(`Wrote ${path}`);
}
