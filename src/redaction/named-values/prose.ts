import { matchAt } from "../ranges.ts";
import type { Mention } from "./mention.ts";

/** In `if not token:` and `for key in secrets:`, the colon ends a statement. */
const STATEMENT = /(?:^|\s)(?:if|elif|while|for|class|def|except|case)\s|\?\s[\w.]*$/;
/** In `Unexpected token: }`, what follows is the complaint. */
export const COMPLAINT =
  /\b(?:unexpected|expected|invalid|illegal|unknown|unrecogni[sz]ed|missing|bad|next|last|near|parse|refresh|get|read|fetch|verify|validate|load|obtain|getting|reading|fetching|loading|parsing) (?:\w+ )?$/i;

/** Whether the colon after a name, which ends at `at`, belongs to a sentence or a statement and assigns nothing. */
export function isProse({ text, name, before }: Mention, at: number): boolean {
  if (name.text === "PASS") return true;
  if (before.endsWith(":param ")) return true;
  if (name.text === "auth" && matchAt(/(?!bearer|basic)[a-z]+ [a-z]/y, text, at)) return true;
  // A path, as in `/etc/passwd: Permission denied` or a heading of `ls -R`.
  if (
    /(?:^|\s)[\w.-]*\/(?!\/)[\w./-]*$/.test(before) &&
    /^:(?:\n| [A-Z][a-z]+ )/.test(text.slice(name.end, at + 24))
  )
    return true;
  if (/^test_|^Test[A-Z]/.test(name.text)) return true;
  if (STATEMENT.test(before) && /^(?:\n|$|#|return |raise |pass|continue|break)/.test(text.slice(at, at + 9)))
    return true;
  return name.kind !== "password" && COMPLAINT.test(before);
}

export const LINKING_WORD =
  /^(?:a|an|the|is|was|are|be|has|have|had|not|never|now|still|too|also|and|or|but|if|in|on|of|to|for|from|with|via|as|at|by|that|this|it|its|my|your|so|when|what|where|which|will|can|cannot|could|should|must|may|does|did|do|flag|option|argument|requires)[.,:;!?]*$/i;

/** What follows a secret's name in a sentence that is about the secret and does not give it. */
const ORDINARY_WORD =
  /^(?:\w+(?:ed|ing|ly|tion|ment|able)|empty|blank|set|unset|valid|invalid|wrong|correct|incorrect|weak|short|long|ok|optional|sent|shown|used|hash|field|input|file|form|reset|change|check|policy|manager|prompt|error|mismatch|found|here|below|above|only|auth|login|flow|refresh|string|text|null|none|nil|list|get|create|delete|varchar\W.*)[.,:;!?]*$/i;

export function isOrdinary(word: string): boolean {
  return LINKING_WORD.test(word) || ORDINARY_WORD.test(word);
}

/** In `TOKEN=abc make test`, the value is one word. In a file of settings it is the whole line. */
export const ONLY_WORDS =
  /[^\s"'`]{1,64}(?: (?!(?:make|npm|npx|pnpm|yarn|bun|node|python3?|go|cargo|docker|psql|mysql|pytest|git|gh|aws|terraform|kubectl)\b)[A-Za-z\d][\w!-]*){1,24}(?=\n|$|"[,}])/y;
