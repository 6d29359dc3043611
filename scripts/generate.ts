// Writes the settings page, the JSON Schemas, the log's table and the library's types from the source. A test checks that they are current.
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { LIBRARY_OPTIONS } from "../src/hosts/library/read-options.ts";
import { decisionRecord, modelRecord } from "../src/log/record.ts";
import { EFFORTS } from "../src/routing/effort.ts";
import { AUTO_MODELS, AUTO_SETTINGS } from "../src/settings/auto.ts";
import { PROXY_SETTINGS } from "../src/settings/proxy.ts";
import { SETTINGS } from "../src/settings/settings.ts";

const code = (value) => (value === undefined ? "" : `\`${value}\``);

const row = (cells) => `| ${cells.join(" | ")} |`.replaceAll("  ", " ");
const cells = (each) => [code(each.variable), code(each.default), each.kind.accepts, each.about];
const table = (head, rows) => [row(head), `|${"---|".repeat(head.length)}`, ...rows.map(row)].join("\n");
const HEAD = ["Variable", "Default", "Accepts", "Meaning"];

const settingsPage = `# Settings

Every setting is optional. To never run above \`high\`, for example, give the plugin an option in \`opencode.json\`, or give the proxy a variable:

\`\`\`json
{ "plugin": [["/path/to/opencode-jev-router", { "route": true, "maxEffort": "high" }]] }
\`\`\`

\`\`\`sh
JEV_MAX_EFFORT=high jev-router serve
\`\`\`

The plugin takes options, and falls back on the \`JEV_*\` variables and \`OPENAI_API_KEY\`. It never reads \`UPSTREAM_*\` or \`BASE_EFFORT\`. \`serve\` takes variables, and loads \`.env\` from its working folder, where the environment leaves a variable unset. No other command reads that file, except \`doctor --proxy\` and \`cache-check --proxy\`.

An unknown option or a wrong value is an error. So is an empty key option, which is what an unset \`{env:…}\` becomes; an empty variable counts as unset. Letter case in a choice, surrounding spaces, a trailing slash and \`~\` in a path are all accepted. [A JSON Schema](../schemas/options.json) describes the options in their plain spelling.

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

const GROUPS = { auto: AUTO_SETTINGS, models: AUTO_MODELS };

function optionsSchema(settings) {
  const entries = Object.entries(settings).map(([name, each]) => {
    const schema = GROUPS[name] ? optionsSchema(GROUPS[name]) : each.kind.schema;
    return [name, schema.optional().meta({ description: each.about, default: each.default })];
  });
  return z.strictObject(Object.fromEntries(entries));
}

const schemaText = (title, schema) => `${JSON.stringify(z.toJSONSchema(schema.meta({ title })), null, 2)}\n`;

const union = (values) => values.map((value) => JSON.stringify(value)).join(" | ");
const choicesIn = (schema) => schema.enum ?? schema.anyOf?.flatMap(choicesIn) ?? [];

/** A JSON Schema as a TypeScript type. */
function typeOf(schema) {
  if ("const" in schema) return JSON.stringify(schema.const);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.enum) return union(schema.enum).replace(union(EFFORTS), "ReasoningEffort");
  if (schema.type === "array") return `readonly ${typeOf(schema.items)}[]`;
  if (schema.type === "object")
    return `{ ${Object.entries(schema.properties)
      .map(([name, each]) => `${name}: ${typeOf(each)}`)
      .join("; ")} }`;
  return [schema.type].flat().join(" | ").replace("integer", "number");
}

const logFields = Object.entries(z.toJSONSchema(decisionRecord).properties);
const libraryOptions = Object.entries(z.toJSONSchema(optionsSchema(SETTINGS)).properties).filter(
  ([name]) => name in LIBRARY_OPTIONS,
);

function member(declaration, { description, default: fallback }) {
  const about = [description, fallback === undefined ? [] : `Default: ${fallback}.`].flat().join(" ");
  return `${about ? `  /** ${about} */\n` : ""}  ${declaration};`;
}

const libraryTypes = `// Written by "npm run generate", from the settings and the log's schema.

/** How hard the model thinks, from least to most. */
export type ReasoningEffort = ${union(EFFORTS)};

export interface RouterSettings {
${libraryOptions.map(([name, each]) => member(`${name}?: ${typeOf(each)} | undefined`, each)).join("\n")}
}

/** One line of the decision log. What is unknown is \`null\`, never 0. */
export interface RouterDecision {
${logFields.map(([name, each]) => member(`readonly ${name}: ${typeOf(each)}`, each)).join("\n")}
}
`;

function meaningOf(schema) {
  const choices = choicesIn(schema);
  const listed = union(choices) === union(EFFORTS) ? [] : choices.map(code).join(", ");
  return [schema.description ?? [], "const" in schema ? code(schema.const) : listed]
    .flat()
    .filter(Boolean)
    .join(": ");
}

const logPage = readFileSync(new URL("../docs/log.md", import.meta.url), "utf8").replace(
  /^\| Field .*?(?=\n\n)/ms,
  () =>
    table(
      ["Field", "Meaning"],
      logFields.map(([name, each]) => [code(name), meaningOf(each)]),
    ),
);

export const GENERATED = {
  "docs/log.md": logPage,
  "schemas/library.d.ts": libraryTypes,
  "docs/settings.md": settingsPage,
  "schemas/options.json": schemaText("opencode-jev-router options", optionsSchema(SETTINGS)),
  // Loose, because a later version may add fields without raising `v`.
  "schemas/log.json": schemaText(
    "A line of the decision log",
    z.union([decisionRecord.loose(), modelRecord.loose()]),
  ),
};

if (import.meta.main) {
  for (const [path, text] of Object.entries(GENERATED))
    writeFileSync(new URL(`../${path}`, import.meta.url), text);
}
