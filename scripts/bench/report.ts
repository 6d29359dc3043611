import { rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { MAX_ENTRIES } from "../../src/commands/report/read-logs.ts";
import { duration, whole } from "../../src/format.ts";
import { ROOT } from "../../test/hosts/programs.ts";
import { writeDemoLog } from "../../test/report/demo-log.ts";
import { median, table } from "./figures.ts";

const REPORT_USAGE =
  'data:text/javascript,process.on("exit", () => console.error("usage", JSON.stringify(process.resourceUsage())))';

/** About as many lines as fill the nine files of 32 MiB that rotation keeps. */
const FULL_LOG = 305_000;

export async function report(box) {
  const rows = [["Lines", "Size", "Time", "CPU time", "Peak memory"]];
  for (const lines of [50_000, FULL_LOG, MAX_ENTRIES]) {
    const log = writeDemoLog(join(box.home, "bench.jsonl"), lines, {
      seed: 1 + (Date.now() % 1e6),
      compareWith: "high",
    });
    const args = [
      "--import",
      REPORT_USAGE,
      join(ROOT, "bin/cli.js"),
      "report",
      log,
      "--json",
      "--html",
      "report.html",
    ];
    const [times, cpuTimes, peaks] = [[], [], []];
    for (let run = 0; run < 3; run++) {
      const started = performance.now();
      const { code, stdout, stderr } = await box.start(process.execPath, args).exited();
      times.push(performance.now() - started);
      if (code !== 0 || JSON.parse(stdout).requests !== lines)
        throw new Error(`The report is wrong:\n${stderr}`);
      const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(/usage (.*)/.exec(stderr)[1]);
      cpuTimes.push((userCPUTime + systemCPUTime) / 1000);
      peaks.push(maxRSS / 1024);
    }
    rows.push([
      whole(lines),
      `${Math.round(statSync(log).size / 1e6)} MB`,
      duration(median(times)),
      duration(median(cpuTimes)),
      `${Math.round(median(peaks))} MB`,
    ]);
    rmSync(log);
  }
  table("report --json --html, from start to exit (median of three)", rows);
}
