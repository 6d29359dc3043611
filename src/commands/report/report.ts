import { writeFile } from "node:fs/promises";
import { UserFacingError } from "../../errors.ts";
import { counted } from "../../format.ts";
import { type LogLine, readLines } from "../../log/reader.ts";
import { printable, tell } from "../shared/terminal.ts";
import { fileIdentity, type LogFile, openLogs, pluginLog, unreadableLogError } from "./open-logs.ts";
import { parseSince } from "./parse-since.ts";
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

const PROGRESS_EVERY_MS = 1000;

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
    await readAll(files, summariser.add);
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

async function readAll(files: readonly LogFile[], visit: (line: LogLine) => void): Promise<void> {
  const size = files.reduce((total, file) => total + file.size, 0);
  let [done, lines] = [0, 0];
  for (const { path, handle } of files) {
    tell(`Reading ${path}`);
    const stream = handle.createReadStream({ encoding: "utf8", autoClose: false });
    let [records, damaged] = [0, 0];
    const progress = setInterval(() => {
      // A pipe has no size.
      const share =
        size > 0 ? ` (${Math.min(100, Math.floor((100 * (done + stream.bytesRead)) / size))}%)` : "";
      tell(`  ${counted(lines, "line")}${share}`);
    }, PROGRESS_EVERY_MS);
    try {
      await readLines(stream, (line) => {
        lines++;
        if (line === "damaged") damaged++;
        else if (line !== "other") records++;
        visit(line);
      });
    } catch (error) {
      throw stream.errored ? unreadableLogError(path, stream.errored) : error;
    } finally {
      clearInterval(progress);
    }
    done += stream.bytesRead;
    if (damaged > 0)
      tell(
        `  ${counted(damaged, "damaged line")}${records > 0 ? "" : " and no record. A log is uncompressed UTF-8, with one JSON object a line."}`,
      );
  }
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
