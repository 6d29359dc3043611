import { UserFacingError } from "../errors.ts";

const args = process.argv.slice(2);
// A status line runs `status` again and again, and loading commander would take longer than its work.
const isStatus = args[0] === "status" && !args.includes("--help") && !args.includes("-h");

try {
  if (isStatus) await (await import("./status.ts")).status(args.slice(1));
  else await (await import("./program.ts")).runProgram(args);
} catch (error) {
  if (!(error instanceof UserFacingError)) throw error;
  (await import("./shared/terminal.ts")).tell(error.message);
  process.exitCode = 1;
}
