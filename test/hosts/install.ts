import { PROGRAMS, program } from "./programs.ts";

export function setup() {
  for (const name of Object.keys(PROGRAMS)) program(name);
}
