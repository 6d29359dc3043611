import { tool } from "../support/tools.ts";
import { PROGRAMS, program } from "./programs.ts";

export function setup() {
  for (const name of Object.keys(PROGRAMS)) program(name);
  for (const name of ["tmux", "redis-server"]) tool(name);
  tool("node", "nodejs=22.19");
}
