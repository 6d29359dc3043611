import { testBadDisks } from "./bad-disk-cases.ts";

testBadDisks(process.execPath);
