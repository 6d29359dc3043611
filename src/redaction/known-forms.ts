import { allMatches, endOf, type Range, rangesOf, shift } from "./ranges.ts";
import { valueAt } from "./values.ts";

/** Secrets that their place or prefix gives away. The secret is the last group, or else the whole match. */
const FORMS: readonly RegExp[] = [
  /\b(?:sk|[sr]k_(?:live|test)|vck|gh[pousr]|github_pat|glpat|xox[a-z]|(?:npm|hf)(?!_[a-z]+_)|gsk|xai|pypi|whsec)[-_][\w-]{16,}/g,
  /(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w.-]{20,}|(?<![\w-])eyJ[\w-]{8,}\.[\w.-]{8,}/g,
  // In a URL, in Go's address of a database, and in Oracle's.
  /:\/\/(?:[^\s:/]{0,128}:(?!\d{1,5}\/|\$\{?[A-Z_]+\}?@)([^\s"']{1,256})|([^\s:/@]{16,256}|(?<=https:\/\/)[\w-]{6,15}))@/dg,
  /\w:([^\s:@]{1,128})@(?:tcp|unix)\(|(?:sqlplus|thin:|expdp|impdp) ?\w{1,64}\/([^\s@]{1,128})@/dg,
  /\b[bB]earer ((?!token|auth|scheme)[\w.~+/=-]{6,})|[?&](?:key|sig|[sS]ignature|code)=([^\s&"'${]{6,})/dg,
  // Beside a user's name, `-p` is a password unless it is a port.
  / (?:-u|--username) \S{1,64} -p ["']?(?![\d:.]+\s)([^\s"'$-][^\s"']*)/dg,
  // `--user me:…` for any program, but not the user and group of `docker run`.
  /--user(?<!(?:run|exec) .{0,120})[ =][a-z][\w.-]{0,64}:(?!\d+\b)([^\s"'$]+)/dg,
  // Java's libraries take a password as an array of characters.
  /"([^"\n]{1,128})"\.toCharArray/dg,
  // A hashed password, and a line of `.pgpass`, but not an IPv6 address.
  /\$(?:[156y]|2[aby]|apr1|argon2\w{1,2})\$[\w./$=,+]{8,}|:(?:\d{4,5}|\*):[A-Za-z*][\w*-]{0,63}:[A-Za-z*][\w*.@-]{0,63}:(?!:|[\da-f]{1,4}\b)([^\s"]+)/dg,
  // `echo … | docker login --password-stdin`, and the like.
  /\b(?:echo|printf) (?:-\w+ |["']%s\S{0,3} )?([^|\n]{1,100})\|[^|\n]{0,120}?(?:-stdin|--with-token|sudo -\w*S|passwd|kinit|secrets? (?:set|put|create)|cryptsetup|base64(?! -[dD-]))/dg,
  // No secret, but Jev's SDK takes it for an attachment, and throws when there is none.
  /<image:([0-9a-f]{32})>/dg,
];
/** Part of each of those forms. Most text has none, and is spared the searches. */
const FORM_HINT =
  /[@$|]|[-_][\w-]{16}|A[KS]IA|AIza|ya29|eyJ|earer |--user|toCharArray| -p |[?&][kscS]|:(?:\d{4,5}|\*):|<image:/;

/** Between words of a command, whether it is a line for a shell or a list of arguments. */
const GAP = `(?:["']?, ?| +)`;

/** Programs and calls that take a password with no telling name, and what leads up to the password. */
const PASSWORD_ARGUMENTS: readonly [programs: string, lead: string][] = [
  ["mysql\\w*|mariadb[\\w-]*|7za?|rar|unrar", String.raw`[\s"']-p(?=\S)`],
  [
    "sshpass|mongo\\w*|login|cqlsh|rabbitmqadmin|xfreerdp|useradd|keychain|signtool",
    String.raw`[\s"']-p${GAP}?|\s/p[: ]`,
  ],
  ["(?:redis|valkey)-cli", String.raw`[\s"'](?:-a|AUTH|auth)${GAP}`],
  ["sqlcmd|bcp|zip|unzip|mosquitto_[ps]ub|ipmitool|ssh-keygen", String.raw`[\s"']-P${GAP}`],
  ["ssh-keygen", String.raw`[\s"']-N${GAP}`],
  ["ldap[a-z]+|add-generic-password", String.raw`[\s"']-w${GAP}`],
  ["openssl", String.raw`\s-k +|\spasswd(?: +-\w+)* +`],
  ["snmp[a-z]+", String.raw`\s-[cAX] +`],
  [
    "curl|wget|https?(?= )|xh|lftp",
    String.raw`[\s"'](?:-[a-zA-Z]{0,4}[uUa]|--(?:proxy-)?user|--auth)(?:=|${GAP})?["']?[^\s:,]{0,64}[:,](?!//)`,
  ],
  ["smbclient|rpcclient", String.raw`\s-U ?["']?[^\s%]{1,64}%`],
  ["htpasswd", String.raw`^ +-\w*n\w* +\S+ +|^(?: +-\w+)+ +\S+ +\S+ +`],
  ["add_user|change_password|net user", String.raw`^ +\S+ +`],
  // The log-in of IMAP, FTP and POP, and a value that GitHub Actions is told to hide.
  ["LOGIN", String.raw`^ \S+ (?=\S+$)`],
  [String.raw`USER \S{1,64}\s[^\n]{0,60}\n?[^\n]{0,20}?PASS|add-mask`, "^(?: |::)"],
  ["vault login|ConvertTo-SecureString|wpa_passphrase \\S{1,64}", "^ +(?:-String +)?(?!-)"],
  ["IDENTIFIED|identified", String.raw`^(?: \w+){0,2} (?:BY|by|AS|as) +(?=["'])`],
  [
    "[lL]ogin|(?:[lL]og|[sS]ign) in|[cC]redentials|creds",
    String.raw`^(?: is| are|:| as| with) (?:[\w.@-]+(?::| ?/ ?)(?!/)|\S+@\S+ and (?=\S+(?:\n|$)))`,
  ],
  ["chpasswd|sudo(?= -S)|kinit", "<<< ?"],
  ["curl", String.raw`\s(?:-b|--cookie) ["']?[\w.-]+=`],
  ["SETUSER", String.raw`\s>`],
  // A call that connects, logs in or signs: every string after its first argument.
  [
    String.raw`(?:auth|login|authenticate|connect|getConnection|PDO|FTP|SMTP|Redis|Sequelize|simple_bind\w*|mysqli(?:_connect)?|create_(?:super)?user|WiFi\.begin|basic_?[aA]uth|(?:Set|HTTP)?(?:Basic|Digest)Auth|NetworkCredential|UsernamePassword\w+|PasswordAuthentication|createHmac|jwt\.(?:sign|verify|encode|decode))(?= ?=? ?[([])`,
    String.raw`,(?<=^ ?=? ?[([][^()[\]{]*)\s*(?=["'][^\s,}])`,
  ],
  [String.raw`(?:bcrypt|argon2)\.\w+`, String.raw`^\((?=b?["'])`],
];
const COMMANDS = PASSWORD_ARGUMENTS.map(([programs, lead]) => ({
  program: new RegExp(`^(?:${programs})`),
  lead: new RegExp(lead, "g"),
}));
const PROGRAM = new RegExp(
  String.raw`\b(?:${PASSWORD_ARGUMENTS.map(([programs]) => programs).join("|")})\b`,
  "g",
);
const COMMAND_END = /(?<!\\)\n(?![^\n]{0,40}\s-\w)|&&| \| |$/;
const COMMAND_REACH = 300;

export function findKnownForms(text: string): Range[] {
  const found = FORM_HINT.test(text) ? FORMS.flatMap((form) => rangesOf(form, text)) : [];
  for (const match of allMatches(PROGRAM, text)) {
    const start = endOf(match);
    const ahead = text.slice(start, start + COMMAND_REACH);
    const command = ahead.slice(0, ahead.search(COMMAND_END));
    for (const { program, lead } of COMMANDS) {
      if (!program.test(match[0] + command)) continue;
      for (const each of allMatches(lead, command))
        found.push(...shift(valueAt(ahead, endOf(each), "word"), start));
    }
  }
  return found;
}

const PRIVATE_KEYS: readonly RegExp[] = [
  /-----BEGIN [A-Z ]{0,24}PRIVATE KEY[\s\S]*?(?:-----END [A-Z ]{0,40}-----|$)/g,
  // The end of a key whose beginning is out of view.
  /^(?:(?!-----BEGIN )[\s\S])*?-----END [A-Z ]{0,24}PRIVATE KEY/g,
];

export function findPrivateKeys(text: string): Range[] {
  return text.includes("PRIVATE KEY") ? PRIVATE_KEYS.flatMap((pattern) => rangesOf(pattern, text)) : [];
}
