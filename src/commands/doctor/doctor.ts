import { styleText } from "node:util";
import { UserFacingError } from "../../errors.ts";
import { readPluginSettings, type Settings } from "../../settings/settings.ts";
import { readView } from "../shared/host/read-view.ts";
import { hostVersion } from "../shared/host-version.ts";
import { situationOf } from "../shared/situation.ts";
import { findTarget, type Target, whyProxyMayBeMeant } from "../shared/target.ts";
import { printable, tell } from "../shared/terminal.ts";
import type { UserSetup } from "../shared/user-setup.ts";
import { checkClassifier } from "./check-classifier.ts";
import { checkEntry, checkHost, checkOpenCode1Files } from "./check-installation.ts";
import { checkRouting, routedModels } from "./check-routing.ts";
import { checkService } from "./check-service.ts";
import { checkState } from "./check-state.ts";
import { checkUpstream } from "./check-upstream.ts";
import { type Finding, fail, ok } from "./finding.ts";
import { pluginUpstreams, type UpstreamToCheck } from "./upstreams.ts";

const COLOURS = { ok: "green", note: "yellow", FAIL: "red" } as const;

function print(subject: string, { status, text, fix }: Finding): void {
  console.log(`${styleText(COLOURS[status], status.padEnd(5))} ${subject.padEnd(12)}${printable(text)}`);
  if (fix) console.log(`${" ".repeat(18)}${status === "FAIL" ? "Fix: " : ""}${printable(fix)}`);
  if (status === "FAIL") process.exitCode = 1;
}

/** The settings, unless they are wrong. Any error but a `UserFacingError` is a bug, and is rethrown. */
function checkSettings(read: () => Settings, source: string): { settings?: Settings; finding: Finding } {
  try {
    return { settings: read(), finding: ok(`From ${source}`) };
  } catch (error) {
    if (!(error instanceof UserFacingError)) throw error;
    return { finding: fail(error.message, `Correct that setting. The settings come from ${source}.`) };
  }
}

export async function doctor({ proxy }: { readonly proxy?: boolean }): Promise<void> {
  const target = findTarget(proxy);
  const doubt = whyProxyMayBeMeant(target);
  if (doubt) print("Proxy", { status: "note", text: doubt });
  await (target.setup ? checkPlugin(target.setup) : checkProxy(target));
}

async function checkProxy(target: Target): Promise<void> {
  const { settings, finding } = checkSettings(target.settings, target.source);
  print("Settings", finding);
  if (settings) await checkServices(settings, [{ ...(await target.upstream()), owner: "proxy", models: [] }]);
}

async function checkPlugin(setup: UserSetup): Promise<void> {
  if (process.stderr.isTTY) tell("Asking OpenCode…");
  const version = await hostVersion();
  const reading = await readView(version);
  const { view } = reading;
  const { pluginOptions } = view;
  const { settings, finding } = checkSettings(
    pluginOptions ? () => readPluginSettings(setup.options(pluginOptions), process.env) : setup.settings,
    pluginOptions && !setup.entry ? "OpenCode's configuration, then variables" : setup.source,
  );
  const situation = await situationOf(view, setup.files, pluginOptions && settings);

  if (reading.trouble?.code === "host_failed")
    print("Next prompt", { status: "note", text: "It cannot run until OpenCode starts." });
  else if (!settings)
    print("Next prompt", { status: "note", text: "It is not routed until the settings are correct." });
  else for (const [subject, each] of checkRouting(situation, setup.files)) print(subject, each);

  print("Host", checkHost(version, reading));
  const service = await checkService(view, setup.files);
  if (service) print("Service", service);
  for (const each of [checkEntry(setup, view), ...checkOpenCode1Files(setup, view)]) print("Plugin", each);
  print("Settings", finding);
  if (settings) await checkServices(settings, pluginUpstreams(situation, routedModels(situation)));
}

async function checkServices(
  settings: Settings,
  upstreams: readonly (UpstreamToCheck | Finding)[],
): Promise<void> {
  print("State", await checkState(settings));
  if (process.stderr.isTTY) tell("Calling the classifier and the upstream…");
  for (const name of new Set([settings.classifier, settings.auto.classifier]))
    print("Classifier", await checkClassifier(name, settings));
  for (const upstream of upstreams)
    for (const finding of "status" in upstream ? [upstream] : await checkUpstream(upstream))
      print("Upstream", finding);
}
