import { isEffort } from "../../routing/effort.ts";
import { printable } from "../shared/terminal.ts";

/** Markup that is safe to send as it is. Only `html` makes it. */
export interface Markup {
  readonly source: string;
}

type HtmlValue = Markup | string | number | false | readonly HtmlValue[];

function render(part: HtmlValue): string {
  if (part === false) return "";
  if (typeof part === "number") return String(Math.round(part * 100) / 100);
  if (typeof part === "string")
    return printable(part).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
  return "source" in part ? part.source : part.map(render).join("");
}

/** Escapes every string put into it, so that no caller can forget to escape one. */
export function html(fixed: TemplateStringsArray, ...parts: readonly HtmlValue[]): Markup {
  return { source: String.raw({ raw: fixed }, ...parts.map(render)) };
}

/** The class that gives an effort its colour. */
export function effortClass(effort: string | null): string {
  return isEffort(effort) ? effort : "unknown";
}
