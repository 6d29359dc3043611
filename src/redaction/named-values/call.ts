import { endOf, matchAt, type Range, rangeOf, shift } from "../ranges.ts";
import { literalsAt, valueAt } from "../values.ts";
import type { Mention } from "./mention.ts";

/** `setPassword("…")`, `define("PASSWORD", "…")`, `["--token", "…"]`. */
const ARGUMENT = /\(\s*(?=b?["'])|(?<=[pP]assword)\((?=\w+, ["'])|["'\]]{1,2},\s*(?=["'])/y;
/** A variable and a string with only punctuation between: `strcpy(password, "…")`, `password.equals("…")`. */
const BESIDE_VARIABLE =
  /(?:, ?(?:<<)?|\{|(?:\(\))?\)?\.(?:toBe|toEqual|isEqualTo|[eE]quals\w*|compare\w*|assign|set\w*)\()(?=["'][^\s,}"']+["'])/y;
/** `"…".equals(password)` and `assertEquals("…", user.getPassword())`. */
const COMPARED_FIRST = /["']([^"']+)["']\.[eE]quals\w*\([\w.]*$|Equals\("([^"]+)", [\w.]*$/d;
/** What is done with a thing that was looked up by name: `getByLabel("Password").fill("…")`, `env("TOKEN") ?? "…"`. */
const AFTER_LOOKUP =
  /\]?["'][)\]]? ?(?:, with:|\{|\|\||\?[?:]|or|\.(?:fill|type|send_?[kK]eys|set\w*|\w*(?:[oO]r|[eE]lse|[dD]efault))\((?:\|_?\|)?) ?(?=["'])/y;

/** A string that code passes, or compares, beside the name. */
export function inCall({ text, name, before }: Mention): Range[] | undefined {
  const unquotedName = name.kind === "password" && /(?:^|[(.{+-]|, |string |^\s+)$/.test(before);
  const link =
    matchAt(AFTER_LOOKUP, text, name.end) ?? (unquotedName && matchAt(BESIDE_VARIABLE, text, name.end));
  if (link) return valueAt(text, endOf(link), "word");
  const compared = before.includes("quals") && COMPARED_FIRST.exec(before);
  if (compared) return shift([rangeOf(compared)], name.start - before.length);
  const argument = matchAt(ARGUMENT, text, name.end);
  if (!argument) return undefined;
  if (argument[0].startsWith("("))
    return /^(?:get|has(?!h)|is|read|load|fetch|find|parse|require|delete|Invalid|Expired|Bad)/.test(
      name.text,
    )
      ? []
      : literalsAt(text, name.end);
  const isArgument =
    name.text.startsWith("-") ||
    /\w\(\s*(?:[\w.]+, ?)?["'][^"']*$|"set", ?"$|(?:^|[\s[])\(["']$/.test(before);
  return isArgument ? valueAt(text, endOf(argument), "word") : [];
}
