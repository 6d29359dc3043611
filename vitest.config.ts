import { defineConfig } from "vitest/config";
import { TEST_ALL } from "./test/hosts/programs.ts";

/** The tests of real programs that only `npm run test:all` runs. */
const SLOW = ["default-model", "init-cases", "init-twenty", "keep-alive", "login", "quota", "steering"].map(
  (name) => `test/hosts/${name}.test.ts`,
);

export default defineConfig({
  test: {
    maxWorkers: 2,
    projects: [
      {
        test: {
          name: "unit",
          include: ["test/**/*.test.ts"],
          exclude: ["test/hosts/**"],
          setupFiles: ["test/support/setup.ts"],
          testTimeout: 60_000,
        },
      },
      {
        test: {
          name: "hosts",
          include: ["test/hosts/**/*.test.ts"],
          exclude: TEST_ALL ? [] : SLOW,
          globalSetup: ["test/hosts/install.ts"],
          testTimeout: 240_000,
          hookTimeout: 240_000,
        },
      },
    ],
  },
});
