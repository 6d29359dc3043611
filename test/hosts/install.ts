import { tool } from "../support/tools.ts";
import { PROGRAMS, program, versions } from "./programs.ts";

export function setup() {
  for (const name of Object.keys(PROGRAMS)) if (versions(name.split(" ")[1]).length > 0) program(name);
  for (const name of ["tmux", "redis-server"]) tool(name);
  tool("node", "nodejs=22.19");
}
