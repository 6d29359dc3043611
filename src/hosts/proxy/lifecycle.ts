import { classifierUrl } from "../../classifiers/registry.ts";
import { errorLabel, UserFacingError } from "../../errors.ts";
import { withEnvFile } from "../../settings/files.ts";
import { type ProxySettings, readProxySettings } from "../../settings/proxy.ts";
import { announce, printRecord } from "./output.ts";
import { type RunningProxy, startProxy } from "./server.ts";

/** One Ctrl-C arrives twice under `npm start`: from the terminal, and again from npm. */
const ECHO_MS = 500;

export async function serve(): Promise<void> {
  try {
    Object.assign(process.env, withEnvFile(process.env));
    const settings = readProxySettings(process.env);
    const proxy = await startProxy(settings, {
      show: ({ level, message }) => announce("notice", message, { level }),
      // Not while the reply's last bytes are still to be written.
      ended: (record) => setImmediate(printRecord, record),
    });
    stopOnSignals(proxy, settings);
    const { upstreamBaseURL: upstream, classifier } = settings;
    const chooser = [classifier, classifierUrl(classifier, settings)].filter(Boolean).join(" at ");
    announce(
      "listening",
      `Listening on ${proxy.url}/v1, sending to ${upstream}, with the effort chosen by ${chooser}.`,
      {
        url: proxy.url,
        upstream,
      },
    );
  } catch (error) {
    announce(
      "startup_failed",
      error instanceof UserFacingError ? error.message : `Could not start (${errorLabel(error)}).`,
    );
    process.exitCode = 1;
  }
}

function stopOnSignals(proxy: RunningProxy, { shutdownGraceMs }: ProxySettings): void {
  let startedAt: number | undefined;
  let cut = false;

  function deadline(): void {
    if (!cut) announce("shutdown_deadline", "Cutting the requests that are still open.");
    cut = true;
    proxy.cut();
  }

  async function stop(signal: string): Promise<void> {
    if (startedAt !== undefined) return performance.now() - startedAt > ECHO_MS ? deadline() : undefined;
    startedAt = performance.now();
    announce("shutdown_started", `${signal}: waiting up to ${shutdownGraceMs} ms for open requests.`);
    const timer = setTimeout(deadline, shutdownGraceMs);
    try {
      await proxy.close();
      announce("shutdown_complete", "Stopped.");
    } catch (error) {
      announce("shutdown_failed", `Could not stop cleanly (${errorLabel(error)}).`);
      process.exitCode = 1;
    }
    clearTimeout(timer);
    // Output gets a moment to drain, but a reader that has stalled cannot keep the process.
    setTimeout(() => process.exit(), 1000).unref();
  }

  process.on("SIGINT", stop).on("SIGTERM", stop);
}
