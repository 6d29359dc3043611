import { styleText } from "node:util";
import { UserFacingError } from "../../errors.ts";
import { hostVersion } from "../shared/host-version.ts";
import { findTarget, type Target } from "../shared/target.ts";
import { printable, tell } from "../shared/terminal.ts";
import { checkState } from "./check-state.ts";
import { checkClassifier, checkEntry, checkHost, checkUpstream } from "./checks.ts";
import type { Finding } from "./finding.ts";

const COLOURS = { ok: "green", note: "yellow", FAIL: "red" } as const;

function print(subject: string, { status, text, fix }: Finding): void {
  console.log(`${styleText(COLOURS[status], status.padEnd(5))} ${subject.padEnd(11)}${printable(text)}`);
  if (fix) console.log(`${" ".repeat(17)}${status === "FAIL" ? "Fix: " : ""}${printable(fix)}`);
  if (status === "FAIL") process.exitCode = 1;
}

/** The message of a `UserFacingError` includes its fix. Any other error is a bug, and is rethrown. */
function findingFromError(error: unknown, status: Finding["status"] = "FAIL"): Finding {
  if (error instanceof UserFacingError) return { status, text: error.message };
  throw error;
}

async function checkTargetUpstream(target: Target, version: string | undefined): Promise<Finding> {
  try {
    const upstream = await target.upstream();
    return await checkUpstream(upstream, target.kind === "proxy");
  } catch (error) {
    const code = error instanceof UserFacingError ? error.code : undefined;
    // The variant works with logins that only the host can read or use.
    if (code === "login_only") return findingFromError(error, "note");
    if (code !== "no_key" || !version?.startsWith("2.")) return findingFromError(error);
    return {
      status: "note",
      text: "No key is in the settings, and a login stored by OpenCode 2 cannot be checked from here.",
    };
  }
}

export async function doctor({ proxy }: { readonly proxy?: boolean }): Promise<void> {
  const target = findTarget(proxy);
  const version = target.setup && (await hostVersion());
  if (target.setup) {
    print("Host", checkHost(version));
    print("Plugin", checkEntry(target.setup));
  }

  let settings: ReturnType<Target["settings"]>;
  try {
    settings = target.settings();
  } catch (error) {
    return print("Settings", {
      ...findingFromError(error),
      fix: `Correct that setting. The settings come from ${target.source}.`,
    });
  }
  print("Settings", { status: "ok", text: `From ${target.source}` });
  print("State", await checkState(settings));
  if (process.stderr.isTTY) tell("Calling the classifier and the upstream…");
  for (const name of new Set([settings.classifier, settings.auto.classifier]))
    print("Classifier", await checkClassifier(name, settings));
  print("Upstream", await checkTargetUpstream(target, version));
}
