// Writes docs/settings.md from the source. A test checks that the page is current.
import { writeFileSync } from "node:fs";
import { AUTO_SETTINGS } from "../src/settings/auto.ts";
import { PROXY_SETTINGS } from "../src/settings/proxy.ts";
import { SETTINGS } from "../src/settings/settings.ts";

const code = (value) => (value === undefined ? "" : `\`${value}\``);

const row = (cells) => `| ${cells.join(" | ")} |`.replaceAll("  ", " ");
const cells = (each) => [code(each.variable), code(each.default), each.kind.accepts, each.about];
const table = (head, rows) => [row(head), `|${"---|".repeat(head.length)}`, ...rows.map(row)].join("\n");
const HEAD = ["Variable", "Default", "Accepts", "Meaning"];

export const settingsPage = `# Settings

The plugin takes options, and falls back on the \`JEV_*\` variables and \`OPENAI_API_KEY\`. It never reads \`UPSTREAM_*\` or \`BASE_EFFORT\`. \`serve\` takes variables, and it alone loads \`.env\` from its working folder, where the environment leaves a variable unset.

An unknown option or a wrong value is an error. So is an empty key option, which is what an unset \`{env:…}\` becomes; an empty variable counts as unset. Letter case in a choice, surrounding spaces, a trailing slash and \`~\` in a path are all accepted.

${table(
  ["Option", ...HEAD],
  Object.entries(SETTINGS).map(([name, each]) => [code(name), ...cells(each)]),
)}

## Auto

These go in the option \`auto\`.

${table(
  ["Option", ...HEAD.slice(1)],
  Object.entries(AUTO_SETTINGS).map(([name, each]) => [code(name), ...cells(each).slice(1)]),
)}

## Proxy only

${table(HEAD, Object.values(PROXY_SETTINGS).map(cells))}
`;

if (import.meta.main) writeFileSync(new URL("../docs/settings.md", import.meta.url), settingsPage);
