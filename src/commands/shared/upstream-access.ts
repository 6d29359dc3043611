import type { UpstreamAccess } from "../../hosts/opencode/v1/upstream.ts";
import { SettingsError } from "../../settings/table.ts";

// A provider's address and headers come from OpenCode's configuration, where nothing has checked them.

/** An http or https URL without its password and query, and so safe to show. Nothing for any other text. */
export function plainAddress(text: string): string | undefined {
  const url = URL.parse(text);
  return url && /^https?:$/.test(url.protocol) ? url.origin + url.pathname.replace(/\/+$/, "") : undefined;
}

/** The provider's own headers. Throws a `SettingsError` if one cannot be sent. */
export function providerHeaders({ headers = {} }: UpstreamAccess): Record<string, string> {
  const checked = new Headers();
  for (const [name, value] of Object.entries(headers)) {
    try {
      checked.append(name, String(value));
    } catch {
      // The error would quote the value, which may be a key.
      throw new SettingsError(
        `The header "${name}" holds a line break, or another character that cannot be sent.`,
      );
    }
  }
  return Object.fromEntries(checked);
}
