import { findNameHints } from "./hints.ts";
import { endOf, matchAt } from "./ranges.ts";

/**
 * `password`: its value may be any word. `token`: the same, but parsers and compilers use the name too.
 * `header`: its value has several parts. `group`: it holds other names, whose values are secrets.
 */
export type SecretKind = "password" | "token" | "header" | "group";

/** An identifier that says that its value is a secret, such as `DB_PASSWORD`, `apiKey` or `--client-secret`. */
export interface SecretName {
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly kind: SecretKind;
  /** The telling word is not the last, as in `API_KEY_STAGING`, but also in `password_reset`. */
  readonly doubtful: boolean;
}

type Meaning = Pick<SecretName, "kind" | "doubtful">;

const REST_OF_NAME = /[\wñÑ-]{0,48}/y;
/** The second word of a name such as `Recovery code` or `seed phrase`. */
const SECOND_WORD = / (?:codes?|phrase|answer)\b/iy;
const QUALIFIED_KEY =
  /(?:api|secret|access|private|signing|encryption|licen[sc]e|product|master|shared|unseal|recovery|tls|account|isakmp|pragma)(?:[. ]|:\s+)key$/i;
/** The words of `dbAPIKey` are db, API and Key. By that rule `PASSword` would be PAS and Sword. */
const WORDS = /PASS[wW]ord|[A-ZÑÖ]+(?![a-z])|[A-Z]?[a-zñö]+/g;

const KINDS: readonly [SecretKind, RegExp][] = [
  [
    "password",
    /(?:passw(?:or)?d|passphrase|passcode|passwort|kennwort|wachtwoord|secret|pwd?)$|^(?:psk|mnemonic|passe|senha|contrase[nñ]a|salasana|l[oö]senord|parola|heslo)$/,
  ],
  ["password", /(?<!by|com|sur|tres|over|under|low|high|band|multi|sub|ask|get|first|second)pass$/],
  [
    "token",
    /token$|authtok$|(?:api|access|secret|private|auth|app|license|master|shared|signing|encryption)key$|^(?:key|credential)$/,
  ],
  ["token", /^(?:master)?auth$|^(?:pin|salt|pepper|t?otp|pat|sessionid|(?:r[ow])?community)$/],
  ["header", /^(?:authorization|cookie)$/],
  ["group", /^(?:secrets|passwords|credentials|creds|tokens|keys|cookies)$/],
];
/** Names whose words are harmless one by one. */
const PHRASES: readonly [SecretKind, RegExp][] = [
  ["group", /^stringdata$/],
  ["token", /^(?:security|verification|activation|m?fa)codes?$/],
  [
    "password",
    /^(?:access|recovery|backup|unlock|seed|secret|pass|pin)(?:codes?|phrase)$|^se(?:curity|cret)answer$/,
  ],
];

/** After the telling word, these make the name describe a secret: `token_count`, `PASSWORD_FILE`. */
const DESCRIPTION =
  /^(?:count|len|length|size|limit|max|min|usage|used|budget|file|filename|path|dir|name|names|ref|id|ids|type|kind|url|uri|endpoint|host|port|user|username|field|label|prompt|error|errors|exception|policy|expiry|expires|expiration|ttl|timeout|lifetime|enabled|required|method|mode|provider|backends?|header|index|model|form|view|reset|validators?|hashers?|algorithm|version|arn|env|failed|authentication|manager|domain|age|prefix|format)$/;
/** Before `key`, these make it a key of a table or of a keyboard. */
const LOOKUP_KEY =
  /^(?:primary|foreign|unique|sort|sorting|cache|partition|row|column|col|index|lookup|hash|map|dict|group|object|item|field|public|pub|hot|short|meta|ctrl|alt|shift|on|has|get|by|is|natural|idempotency|translation|topology|ref|order|node|parent|child|new|old|first|last|next|the|name|parameter|attr|dim|var)$/;
/** Before `token`, `pass` or their like, these make it a count, a parser's token or a test's result. */
const OTHER_SENSE =
  /^(?:max|min|num|total|input|output|prompt|completion|cached|reasoning|next|prev|current|last|first|eos|bos|pad|unk|sep|cls|mask|special|cancel|cancellation|start|end|has|is|use|no|should|must|to|test|tests)$/;

export function findSecretNames(text: string): SecretName[] {
  const names: SecretName[] = [];
  // Code and logs repeat their names, and classifying one is the costly step.
  const meanings = new Map<string, Meaning | undefined>();
  let end = 0;
  for (const hint of findNameHints(text)) {
    if (hint < end) continue;
    let start = hint;
    while (start > end && hint - start < 64 && /[\wöÖ-]/.test(text.charAt(start - 1))) start--;
    end = hint + (matchAt(REST_OF_NAME, text, hint)?.[0].length ?? 1);
    const second = matchAt(SECOND_WORD, text, end);
    if (second) end = endOf(second);
    const name = text.slice(start, end);
    // In `tls.key` and `API key`, a bare `key` takes its sense from the part before it.
    const phrase = /^key$/i.test(name)
      ? (QUALIFIED_KEY.exec(text.slice(Math.max(0, start - 24), end))?.[0] ?? name)
      : name;
    if (!meanings.has(phrase)) meanings.set(phrase, classify(phrase));
    const meaning = meanings.get(phrase);
    if (meaning) names.push({ text: name, start, end, ...meaning });
  }
  return names;
}

export function isSecretName(name: string): boolean {
  return classify(name) !== undefined;
}

function classify(name: string): Meaning | undefined {
  const words = (name.match(WORDS) ?? []).map((word) => word.toLowerCase());
  const lastTwo = words.slice(-2).join("");
  const phrase = PHRASES.find(([, pattern]) => pattern.test(lastTwo))?.[0];
  if (phrase) return { kind: phrase, doubtful: false };
  for (let at = words.length - 1; at >= 0; at--) {
    const word = words[at] ?? "";
    const kind = KINDS.find(([, pattern]) => pattern.test(word))?.[0];
    if (kind) {
      if (hasOtherSense(word, words[at - 1], name)) return undefined;
      const after = words.slice(at + 1).join("");
      return { kind, doubtful: !/^(?:|value|string|str|data|base|hash|plain|text|plaintext)$/.test(after) };
    }
    if (DESCRIPTION.test(word)) return undefined;
  }
  return undefined;
}

function hasOtherSense(word: string, before: string | undefined, name: string): boolean {
  if (word === "key") return before === undefined ? name !== "KEY" : LOOKUP_KEY.test(before);
  if (word === "keys" || word === "tokens") return !/^(?:api|access|secret|auth|private)$/.test(before ?? "");
  if (word === "pass" && /^(?:proxy|fastcgi|uwsgi|render|second|single)$/.test(before ?? ""))
    return name !== name.toUpperCase();
  if (word === "token" || word === "pass") return OTHER_SENSE.test(before ?? "") && !/^TEST_/.test(name);
  if (word === "community") return before !== "snmp" && name !== "community";
  if (word === "pat") return before === undefined && name !== "PAT";
  return name === "OLDPWD";
}
