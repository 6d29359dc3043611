import { describe } from "vitest";
import { testBadDisks } from "../stores/bad-disk-cases.ts";
import { program, versions } from "./programs.ts";

describe.each(versions("1.18.29", "2.2.5"))("on the Bun of OpenCode %s", (version) => {
  testBadDisks(program(`opencode ${version}`));
});
