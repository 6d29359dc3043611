import { Command } from "commander";

export const cacheCheckCommand: Command = new Command("cache-check");
