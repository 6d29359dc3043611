import { resolve } from "node:path";

/** The folder that this package is installed in. */
export const PACKAGE_ROOT: string = resolve(import.meta.dirname, "..");
