import type { Range } from "./excerpt.ts";

/** These mean a secret wherever they stand. */
const PASSWORD = `pass(?:word|wd|phrase|code|wort)|kennwort|contraseña|mot de passe|senha|пароль|密[码碼]|パスワード|(?<![a-z])(?:pwd?|pin|psk)|(?:seed|recovery) (?:phrase|code)|mnemonic`;
/** These also have everyday meanings, as in "unexpected token". */
const SECRET = `${PASSWORD}|secret|token|credential|authorization|cookie|(?:[-_.]|api ?|access ?|secret ?|private ?)key|(?<![a-z])(?:auth|salt)|(?<![a-z]|--- )pass`;

const QUOTED = String.raw`"[^"\n]+|'[^'\n]+|\x60[^\x60\n]+`;
const REST_OF_LINE = String.raw`${QUOTED}|\S(?:(?! && )[^"\n])*`;
const ONE_WORD = String.raw`${QUOTED}|[^\s"'\x60]+`;
/** As between the `name` and the `value` of a Kubernetes variable. */
const THEN_VALUE = String.raw`["',\s]{1,40}value`;

/** As in "Make the tests pass: the parser hangs". */
const SENTENCE_GOES_ON = "(?<=[a-z] )(?:pass|auth|token)s?: (?:the|an?|it|this|these|they|we|i|when) ";

const form = (source: string): RegExp => new RegExp(source, "dgi");

/** The group is the value. */
const FORMS: readonly RegExp[] = [
  // `password: …`, `"apiKey": "…"` and `TOKEN = …`, also with the value on the next line
  form(
    String.raw`(?!${SENTENCE_GOES_ON})(?:${SECRET})s?(?:${THEN_VALUE})?["'\]*]{0,2}[ \t]{0,40}(?:[:：]=?|=>?)(?!:)\s{0,40}(${REST_OF_LINE})`,
  ),
  // `--token …`, `<secret>…` and `setPassword("…")`
  form(
    String.raw`(?:--[\w-]{0,30}(?:${SECRET})(?: |", ?")|bearer |identified by |(?:${SECRET})[>(])(${ONE_WORD})`,
  ),
  // "The password is …", but not "the password is hashed"
  form(
    String.raw`(?:${PASSWORD}) (?:is|was|ist|lautet|es|est|é):? (?!\w{3,20}ed |not )(${QUOTED}|[^\n,.;]+)`,
  ),
  // A quotation soon after the name, or a word that ends the line
  form(String.raw`(?:${PASSWORD})[^\n"'\x60]{0,40} (${QUOTED})`),
  form(String.raw`(?:${PASSWORD})[ \t是为は]{1,40}([!-~]{1,60})\r?(?:\n|$)`),
  // A variable of the environment, whatever its name
  new RegExp(String.raw`\b[A-Z][A-Z\d_]{2,60}=(${ONE_WORD})`, "dg"),
  // `postgres://app:…@db` and `curl -u app:…`
  /:\/\/[^\s:/]{0,64}:(\S{1,128})@/dg,
  / (?:-u|--user)[ =]["']?[^\s:]{1,64}:([^\s"']+)/dg,
];

/** What a secret's name gives away, though it be made of common words. */
export function findNamedValues(text: string): Range[] {
  return FORMS.flatMap((pattern) =>
    [...text.matchAll(pattern)].flatMap(({ indices }): Range[] => {
      const [start = 0, end = 0] = indices?.[1] ?? [];
      return [[/["'`]/.test(text.charAt(start)) ? start + 1 : start, end]];
    }),
  );
}

const PASSWORD_NAME = new RegExp(`${PASSWORD}|secret|credential|login`, "i");

export function namesPassword(word: string): boolean {
  return PASSWORD_NAME.test(word);
}
