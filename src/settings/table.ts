import { UserFacingError } from "../errors.ts";
import type { Kind } from "./kinds.ts";
import type { Variables } from "./paths.ts";

export interface Setting<T = unknown> {
  readonly kind: Kind<T>;
  readonly variable?: string;
  readonly default?: T;
  readonly about: string;
}

export type Table = Readonly<Record<string, Setting>>;

export type Values<T extends Table> = {
  readonly [Name in keyof T]: T[Name]["kind"] extends Kind<infer Value>
    ? T[Name] extends { default: unknown }
      ? Value
      : Value | undefined
    : never;
};

/** Names the setting and what it accepts, and never its value, which may be a key in the wrong place. */
export class SettingsError extends UserFacingError {
  constructor(message: string, code = "invalid_configuration") {
    super(code, message);
  }
}

export function readValue<T>(name: string, kind: Kind<T>, value: unknown): T {
  const parsed = kind.schema.safeParse(value);
  if (parsed.success) return parsed.data;
  if (kind.isKey && typeof value === "string" && value.trim() === "") {
    throw new SettingsError(
      `${name} is empty. If it is an {env:…} or {file:…} reference, set that variable or fill that file.`,
    );
  }
  throw new SettingsError(`${name} must be ${kind.accepts}.`);
}

/** Each setting from its option, else its variable, else its default. */
export function readTable<T extends Table>(
  table: T,
  options: Readonly<Record<string, unknown>>,
  variables: Variables,
  prefix = "",
): Values<T> {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(table, name));
  if (unknown !== undefined)
    throw unknownOption(
      prefix + unknown,
      Object.keys(table).map((name) => prefix + name),
    );

  const read = (name: string, { kind, variable, default: fallback }: Setting): unknown => {
    if (options[name] !== undefined) return readValue(prefix + name, kind, options[name]);
    const text = variable && variables[variable]?.trim();
    return variable && text ? readValue(variable, kind, text) : fallback;
  };
  return Object.fromEntries(
    Object.entries(table).map(([name, setting]) => [name, read(name, setting)]),
  ) as Values<T>;
}

function unknownOption(name: string, known: readonly string[]): SettingsError {
  const plain = (text: string): string => text.toLowerCase().replace(/[^a-z]/g, "");
  const meant = known.find((each) => plain(each) === plain(name));
  const shown = /^[\w.-]{1,32}$/.test(name) ? ` "${name}"` : "";
  return new SettingsError(
    `Unknown option${shown}. ${meant ? `Did you mean "${meant}"?` : `The options are ${known.join(", ")}.`}`,
  );
}

export function noKey(): SettingsError {
  return new SettingsError(
    'There is no key for OpenAI. Set OPENAI_API_KEY or upstreamApiKey, or run "opencode auth login".',
    "no_key",
  );
}
