import { type Range, rangesOf } from "./ranges.ts";

interface Forms {
  /** Part of each of the patterns. Most text lacks it, and is spared the searches. */
  readonly hint: RegExp;
  /** The secret is the last group, or else the whole match. */
  readonly patterns: readonly RegExp[];
}

/** Secrets that their place or prefix gives away. */
const FORMS: readonly Forms[] = [
  {
    hint: /[-_][\w-]{16}/,
    patterns: [
      /\b(?:sk|[sr]k_(?:live|test)|vck|gh[pousr]|github_pat|glpat|xox[a-z]|(?:npm|hf)(?!_[a-z]+_)|gsk|xai|pypi|whsec)[-_][\w-]{16,}/g,
    ],
  },
  {
    hint: /@/,
    patterns: [
      // In a URL, in Go's address of a database, and in Oracle's.
      /:\/\/(?:[^\s:/]{0,128}:(?!\d{1,5}\/|\$\{?[A-Z_]+\}?@)((?:[^\s"']|(?<=\w)'(?=\w)){1,256})|([^\s:/@]{16,256}|(?<=https:\/\/)[\w-]{6,15}))@/dg,
      /\w:([^\s:@]{1,128})@(?:tcp|unix)\(|(?:sqlplus|thin:|expdp|impdp) ?\w{1,64}\/([^\s@]{1,128})@/dg,
    ],
  },
  {
    hint: /\|/,
    patterns: [
      // `echo … | docker login --password-stdin`, and the like.
      /\b(?:echo|printf) (?:-\w+ |["']%s\S{0,3} )?([^|\n]{1,100})\|[^|\n]{0,120}?(?:-stdin|--with-token|sudo -\w*S|passwd|kinit|secrets? (?:set|put|create)|cryptsetup|base64(?! -[dD-]))/dg,
    ],
  },
  {
    hint: /[$?&]|:(?:\d{4,5}|\*):/,
    patterns: [
      // A hashed password, and a line of `.pgpass`, but not an IPv6 address.
      /\$(?:[156y]|2[aby]|apr1|argon2\w{1,2})\$[\w./$=,+]{8,}|:(?:\d{4,5}|\*):[A-Za-z*][\w*-]{0,63}:[A-Za-z*][\w*.@-]{0,63}:(?!:|[\da-f]{1,4}\b)([^\s"]+)/dg,
      // A key or a signature in a URL.
      /[?&](?:key|sig|[sS]ignature|code)=([^\s&"'${]{6,})/dg,
    ],
  },
  {
    hint: /[ьЬ码碼令ワ밀łŁşŞ]/,
    patterns: [
      // "Password" in languages whose letters `findSecretNames` does not read.
      /(?:пароль|密[码碼]|口令|パスワード|비밀번호|hasło|ş[iİ]fre)["']? ?[:=：是为は] ?["']?([!#-&(-+\--~]{4,})/dgi,
    ],
  },
  {
    hint: /A[KS]IA|AIza|ya29|eyJ.|earer |--user|toCharArray| -[pP] |dmin|root |<image:|change[mi]|letmein|qwerty|iloveyou/,
    patterns: [
      /(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?<![\w-])eyJ[\w-]{8,}\.[\w.-]{8,}/g,
      /\b[bB]earer ((?!token|auth|scheme)[\w.~+/=-]{6,})/dg,
      // After a user's or a host's name, `-p` or `-P` is a password unless it is a port or a path.
      / (?:-[uUhH]|--user(?:name)?|--host) [^\s-]\S{0,63} (?:-\w [^\s-]\S{0,63} ){0,2}-[pP] ["']?(?![\d:.]+(?![^\s"'])|[./~])([^\s"'$-][^\s"']*)/dg,
      // An administrator's account and its password: `admin / …`, `admin:…`, and `admin …` after an address.
      /(?:(?<![^\s"'(`])(?:admin|[aA]dministrator|root) \/ |(?<=(?:^|\n)[ +-]*|: |\bas |with )admin:|:\/\/\S{1,200} (?:admin|root) (?=\S+(?:\n|$)))(?!admin\b|root\b)([A-Za-z][^\s"'`:(),/]{3,})(?![^\s"'`),])/dg,
      // `--user me:…` for any program, but not the user and group of `docker run`.
      /--user(?<!(?:run|exec) .{0,120})[ =][a-z][\w.-]{0,64}:(?!\d+\b)([^\s"'$]+)/dg,
      // Words that are passwords far more often than anything else.
      /(?<![\w./-])(?:changeme|changeit|letmein|qwerty|iloveyou)\d*[!@#$%&*]?(?![\w/-])/g,
      // Java's libraries take a password as an array of characters.
      /"([^"\n]{1,128})"\.toCharArray/dg,
      // No secret, but Jev's SDK takes it for an attachment, and throws when there is none.
      /<image:([0-9a-f]{32})>/dg,
    ],
  },
];

export function findKnownForms(text: string): Range[] {
  return FORMS.filter(({ hint }) => hint.test(text)).flatMap(({ patterns }) =>
    patterns.flatMap((pattern) => rangesOf(pattern, text)),
  );
}

const PRIVATE_KEYS: readonly RegExp[] = [
  /-----BEGIN [A-Z ]{0,24}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  // The end of a key whose beginning is out of view.
  /^(?:(?!-----BEGIN )[\s\S])*?-----END [A-Z ]{0,24}PRIVATE KEY/g,
];

export function findPrivateKeys(text: string): Range[] {
  return text.includes("PRIVATE KEY") ? PRIVATE_KEYS.flatMap((pattern) => rangesOf(pattern, text)) : [];
}
