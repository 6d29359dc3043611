import { stat, writeFile } from "node:fs/promises";
import * as z from "zod";
import { UserFacingError } from "../../errors.ts";
import { printable, tell } from "../shared/terminal.ts";
import { pluginLog } from "../shared/user-setup.ts";
import { select } from "./entries.ts";
import { opening } from "./opening.ts";
import { identityOf, type ReadLog, readLogs } from "./read-logs.ts";
import { renderPage } from "./render-page.ts";
import { renderText } from "./render-text.ts";
import { summarise } from "./summary.ts";

export interface ReportFlags {
  readonly since?: string;
  readonly session?: string;
  readonly model?: string;
  readonly agent?: string;
  readonly full?: boolean;
  readonly json?: boolean;
  readonly html?: string;
}

const UNITS: Readonly<Record<string, number>> = { s: 1e3, m: 60e3, h: 3600e3, d: 86_400e3, w: 604_800e3 };

export async function report(named: readonly string[], flags: ReportFlags): Promise<void> {
  for (const [name, value] of Object.entries(flags))
    if (String(value).trim() === "") throw new UserFacingError("invalid_flag", `--${name} needs a value.`);
  const since = flags.since === undefined ? null : parseSince(flags.since.trim());
  const [session = null, model = null, agent = null] = [flags.session, flags.model, flags.agent].map(
    (value) => value?.trim(),
  );

  const log = await (named.length > 0 ? readLogs(named, since, "Check the path.") : readPluginLog(since));
  const selection = select(log, { since, session, model, agent });
  const figures = summarise(selection);
  const summary = { opening: opening(figures, selection.requests), ...figures };
  if (flags.html) await save(flags.html, renderPage(summary, selection.requests), log);
  console.log(flags.json ? printable(JSON.stringify(summary, null, 2)) : renderText(summary, flags.full));
}

/** The instant that `--since` names. A date, or a time without a zone, is local. */
function parseSince(text: string): number {
  const [, count, unit = ""] = /^(\d{1,6}(?:\.\d+)?) ?([smhdw])$/.exec(text) ?? [];
  if (UNITS[unit]) return Date.now() - Number(count) * UNITS[unit];

  // Checked first, because Date.parse would guess at 01/02/2027 and roll 30 February over.
  const time = z.iso.date().safeParse(text).success ? `${text}T00:00` : text.replace(" ", "T");
  const withSeconds = time.replace(/(T\d\d:\d\d)(?!:)/, "$1:00");
  if (z.iso.datetime({ offset: true, local: true }).safeParse(withSeconds).success)
    return Date.parse(withSeconds);
  throw new UserFacingError(
    "invalid_flag",
    `--since must be a date (2027-01-31), an ISO time (2027-01-31T09:00Z) or a duration (30m, 12h, 7d, 2w), not "${text}".`,
  );
}

function readPluginLog(since: number | null): Promise<ReadLog> {
  const { path, source } = pluginLog();
  tell(`Settings from ${source}.`);
  return readLogs(
    [path],
    since,
    "The plugin writes it at its first request. To read another log, name its file.",
  );
}

async function save(path: string, page: string, { files }: ReadLog): Promise<void> {
  // `report --html decisions.jsonl` is an easy mistake.
  const target = await stat(path, { bigint: true }).then(identityOf, () => "");
  if (/\.jsonl$/i.test(path) || files.has(target))
    throw new UserFacingError(
      "invalid_flag",
      `--html would write over the log ${path}. Name the page to write, such as report.html.`,
    );
  await writeFile(path, page).catch(({ code }: NodeJS.ErrnoException) => {
    throw new UserFacingError(
      "unwritable",
      `Cannot write ${path} (${code}). Name a file in a folder that exists and is writable.`,
    );
  });
  tell(`Wrote ${path}`);
}
