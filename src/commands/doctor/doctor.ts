import { UserFacingError } from "../../errors.ts";
import { readProxySettings } from "../../settings/proxy.ts";
import type { Settings } from "../../settings/settings.ts";
import { askOpenCode } from "../shared/ask-opencode.ts";
import { checkRouting, type Finding, fail, note, ok, printFinding } from "../shared/findings.ts";
import { situationOf } from "../shared/forecast.ts";
import { findTarget, whyProxyMayBeMeant } from "../shared/target.ts";
import { tell } from "../shared/terminal.ts";
import type { UserSetup } from "../shared/user-setup.ts";
import { checkClassifier } from "./check-classifier.ts";
import { checkHost, checkPluginEntry, checkService } from "./check-opencode.ts";
import { checkState } from "./check-state.ts";
import { checkPluginUpstreams, checkUpstream } from "./check-upstream.ts";

export async function doctor({ proxy }: { readonly proxy?: boolean }): Promise<void> {
  const target = await findTarget(proxy);
  const doubt = whyProxyMayBeMeant(target);
  if (doubt) print("Proxy", note(doubt));
  await (target.plugin ? checkPlugin(target.plugin.setup, target.plugin.version) : checkProxy(target.source));
}

async function checkProxy(source: string): Promise<void> {
  const { settings, finding } = checkSettings(() => readProxySettings(process.env), source);
  print("Settings", finding);
  if (!settings) return;
  await checkStateAndClassifiers(settings);
  const { upstreamBaseURL: baseUrl, upstreamApiKey: apiKey } = settings;
  print("Upstream", ...(await checkUpstream({ baseUrl, apiKey, owner: "proxy", models: [] })));
}

async function checkPlugin(setup: UserSetup, version: string | undefined): Promise<void> {
  if (process.stderr.isTTY) tell("Asking OpenCode…");
  const answer = await askOpenCode(version);
  const view = answer instanceof UserFacingError ? undefined : answer;
  const { settings, finding } = checkSettings(
    () => setup.settings(view?.pluginOptions),
    view?.pluginOptions && !setup.entry ? "OpenCode's configuration, then variables" : setup.source,
  );
  const situation = view && (await situationOf(view, setup, view.hasPlugin ? settings : undefined));

  if (!settings) print("Next prompt", note("It is not routed until the settings are correct."));
  else if (!situation) print("Next prompt", note("Only OpenCode can tell whether it is routed."));
  else for (const [subject, each] of checkRouting(situation)) print(subject, each);

  print("Host", checkHost(version, answer));
  if (view) print("Service", ...(await checkService(view, setup)));
  print("Plugin", checkPluginEntry(setup, view));
  print("Settings", finding);
  if (!settings) return;
  await checkStateAndClassifiers(settings);
  print("Upstream", ...(await checkPluginUpstreams(setup, settings, situation)));
}

async function checkStateAndClassifiers(settings: Settings): Promise<void> {
  print("State", await checkState(settings));
  if (process.stderr.isTTY) tell("Calling the classifier and the upstream…");
  for (const name of new Set([settings.classifier, settings.auto.classifier]))
    print("Classifier", await checkClassifier(name, settings));
}

/** The settings, unless they are wrong. Any error but a `UserFacingError` is a bug, and is rethrown. */
function checkSettings<T>(read: () => T, source: string): { settings?: T; finding: Finding } {
  try {
    return { settings: read(), finding: ok(`From ${source}`) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    return { finding: fail(error.message, `Correct that setting. The settings come from ${source}.`) };
  }
}

function print(subject: string, ...findings: readonly Finding[]): void {
  for (const finding of findings) printFinding(subject, finding);
  if (findings.some(({ status }) => status === "FAIL")) process.exitCode = 1;
}
