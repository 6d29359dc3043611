import { getCACertificates, setDefaultCACertificates } from "node:tls";
import { readText } from "../../settings/files.ts";
import type { Variables } from "../../settings/paths.ts";
import type { ClientSetup } from "./client.ts";

/** Makes this process reach the upstream as the client would: by its outbound proxy, trusting whom it trusts. */
export function adoptNetworkSettings({ upstream, variables, authorityFiles }: ClientSetup): void {
  for (const [name, value] of Object.entries(variables))
    if (value && /^(?:HTTPS|ALL|NO)_PROXY$/i.test(name)) process.env[name] = value;

  if (!upstream.startsWith("https:")) return;
  // Both clients trust the system's authorities, such as a company's own. By default Node does not.
  const fromFiles = authorityFiles.flatMap(
    (path) =>
      (path && readText(path).match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g)) || [],
  );
  setDefaultCACertificates([...getCACertificates("default"), ...getCACertificates("system"), ...fromFiles]);
}

/** Neither client exempts loopback from an outbound proxy, which would then get the user's key in clear. */
export function noProxyWith(host: string, { NO_PROXY, no_proxy }: Variables): Variables {
  // A star means "every host" only while it stands alone.
  const extend = (list: string | undefined): string =>
    list?.trim() === "*" ? "*" : [list, host].filter(Boolean).join(",");
  return { NO_PROXY: extend(NO_PROXY || no_proxy), no_proxy: extend(no_proxy || NO_PROXY) };
}
