import { execa } from "execa";

const TIMEOUT_MS = 60_000;

/** What a program prints, or nothing if it is missing, fails or hangs. */
export async function programOutput(program: string, args: readonly string[]): Promise<string | undefined> {
  // What is on PATH may be a script that starts the real program, and both must end at the time limit.
  const options = { stdin: "ignore", timeout: TIMEOUT_MS, killDescendants: true, reject: false } as const;
  const { failed, stdout } = await execa(program, args, options);
  return failed ? undefined : stdout;
}
