import { SETTINGS } from "../src/settings/settings.ts";

const code = (value) => (value === undefined ? "" : `\`${value}\``);

/** The tables of docs/settings.md, which a test compares with the page. */
export const settingsTables = [
  [
    "| Option | Variable | Default | Accepts | Meaning |",
    "|---|---|---|---|---|",
    ...Object.entries(SETTINGS).map(([name, each]) =>
      `| ${[code(name), code(each.variable), code(each.default), each.kind.accepts, each.about].join(" | ")} |`.replaceAll(
        "  ",
        " ",
      ),
    ),
  ].join("\n"),
];

if (import.meta.main) console.log(settingsTables.join("\n\n"));
