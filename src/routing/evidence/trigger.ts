/**
 * What a step answers. A step or a command that does several things is named for the first of them in this
 * list, so an edit beside a read counts as a read: what comes first leaves more to think about.
 */
export const TRIGGERS = [
  "prompt",
  "failure",
  "other",
  "read",
  "search",
  "check",
  "edit",
  "poll",
  "bookkeeping",
] as const;

export type Trigger = (typeof TRIGGERS)[number];

/** What a tool call does, however it ends. */
export type CallKind = Exclude<Trigger, "prompt" | "failure">;

export function dominant<Kind extends Trigger>(kinds: readonly Kind[]): Kind | "other" {
  return TRIGGERS.find((trigger): trigger is Kind => kinds.includes(trigger as Kind)) ?? "other";
}
