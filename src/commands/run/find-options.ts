export interface FoundOption {
  readonly value: string;
  /** The index of the first argument after the option and its value. */
  readonly end: number;
}

/** The arguments before `--`. What follows it is a prompt, however much it looks like an option. */
function beforeSeparator(args: readonly string[]): readonly string[] {
  return args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
}

/** Each use of an option that takes a value: `--config x`, `--config=x`, `-c x`, `-c=x` or `-cx`. */
export function findOptions(args: readonly string[], long: string, short?: string): FoundOption[] {
  return beforeSeparator(args).flatMap((arg, index) => {
    if (arg === long || arg === short) return { value: args[index + 1] ?? "", end: index + 2 };
    if (arg.startsWith(`${long}=`)) return { value: arg.slice(long.length + 1), end: index + 1 };
    if (short && arg.startsWith(short))
      return { value: arg.slice(short.length).replace(/^=/, ""), end: index + 1 };
    return [];
  });
}

/** The first of `flags` that is given, with or without a value. */
export function findFlag(args: readonly string[], flags: readonly string[]): string | undefined {
  return flags.find((flag) => findOptions(args, flag).length > 0);
}

/** The first argument that is no option and cannot be an option's value: `login` in `-c a=1 login`. */
export function firstOperand(args: readonly string[]): string | undefined {
  const mayTakeValue = (arg = ""): boolean => /^-[^=]*$/.test(arg);
  return beforeSeparator(args).find((arg, index) => !arg.startsWith("-") && !mayTakeValue(args[index - 1]));
}
