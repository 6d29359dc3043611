import { createInterface } from "node:readline/promises";
import { errorLabel, UserFacingError } from "../../errors.ts";

/** `text` without the control characters by which it could drive a terminal. Line breaks stay. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]|[\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** Progress and remarks, which go to stderr so that stdout holds only the result. */
export function tell(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

/**
 * Once `head` has its lines, every write fails with EPIPE, which would crash the command halfway. With these
 * listeners it finishes its work, cleans up and exits with its true result.
 */
export function surviveOutputErrors(): void {
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
}

/** A reader that has left wanted no more. Any other failure, such as a full disk, has lost the result. */
export function failIfOutputIsLost(): void {
  process.stdout.once("error", (error) => {
    const cause = errorLabel(error);
    if (cause === "EPIPE" || cause === "ECONNRESET") return;
    tell(`The output could not be written (${cause}).`);
    process.exitCode = 1;
  });
}

/** Asks before something that changes files or spends money. `yes` is the flag that answers beforehand. */
export async function confirm(question: string, yes: boolean | undefined): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new UserFacingError("unconfirmed", "There is no terminal to ask on. Pass --yes to go ahead.");
  if (!(await agrees(question))) throw new UserFacingError("declined", "Nothing was done.");
}

export async function agrees(question: string): Promise<boolean> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(`${question} [y/N] `).catch(() => "");
  terminal.close();
  return /^y(?:es)?$/i.test(answer.trim());
}

const CREDENTIAL_NAME = /key|token|secret|password|authorization/i;
/** A shorter value is a flag or a placeholder, and masking it would hide ordinary words. */
const MIN_LENGTH = 8;

/** The strings, at any depth of settings or variables, whose names suggest a credential. For `createTerminalRedactor`. */
export function findCredentials(value: unknown, name = ""): string[] {
  if (typeof value === "string")
    return CREDENTIAL_NAME.test(name) && value.length >= MIN_LENGTH ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([key, each]) => findCredentials(each, key));
}
