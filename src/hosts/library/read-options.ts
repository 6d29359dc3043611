import * as z from "zod";
import type { Kind } from "../../settings/kinds.ts";
import { readPluginSettings, SETTINGS, type Settings } from "../../settings/settings.ts";
import { readTable, SettingsError, type Table } from "../../settings/table.ts";
import { isFields } from "../../values.ts";
import type { RouterFetchOptions } from "./types.d.ts";

/** These would do nothing here: the program picks its models, and its SDK has the address and the key. */
const NOT_FOR_LIBRARY = ["route", "agents", "auto", "upstreamBaseURL", "upstreamApiKey"];

const callback: Kind<unknown> = { accepts: "a function", schema: z.instanceof(Function) };

export const LIBRARY_OPTIONS: Table = {
  fetch: { kind: callback, about: "Sends the requests." },
  onDecision: { kind: callback, about: "Gets each line of the decision log." },
  onNotice: { kind: callback, about: "Gets each notice." },
  ...Object.fromEntries(Object.entries(SETTINGS).filter(([name]) => !NOT_FOR_LIBRARY.includes(name))),
};

/** Checks every option, since a JavaScript caller can pass anything, and returns the engine's settings. */
export function readLibrarySettings(options: RouterFetchOptions): Settings {
  if (!isFields(options)) throw new SettingsError("The options must be an object.");
  readTable(LIBRARY_OPTIONS, options, {});
  const routing = Object.entries(options).filter(([name]) => name in SETTINGS);
  return readPluginSettings(Object.fromEntries(routing), process.env);
}
