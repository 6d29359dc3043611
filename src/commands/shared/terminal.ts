import { createInterface } from "node:readline/promises";
import { UserFacingError } from "../../errors.ts";

/** `text` without the control characters by which it could drive a terminal. Line breaks stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** Progress and remarks, which go to stderr so that stdout holds only the result. */
export function tell(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/** Asks before something that changes files or spends money. `yes` is the flag that answers beforehand. */
export async function confirm(question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new UserFacingError("unconfirmed", "There is no terminal to ask on. Pass --yes to go ahead.");
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new UserFacingError("declined", "Nothing was done.");
}
