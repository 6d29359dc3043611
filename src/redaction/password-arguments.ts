import { allMatches, endOf, type Range, shift } from "./ranges.ts";
import { valueAt } from "./values.ts";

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
  ["net use", String.raw`^ +(?:\w: +)?\S+ +(?:/user:\S+ +)?(?![/*\\])`],
  ["qpdf", " --encrypt +(?!-)| --encrypt +\\S+ +(?!-)"],
  // The log-in of IMAP, FTP and POP, and a value that GitHub Actions is told to hide.
  ["LOGIN", String.raw`^ \S+ (?=\S+$)`],
  [
    String.raw`(?:USER|User) \S{1,64}\s[^\n]{0,60}\n?[^\n]{0,20}?(?:PASS|Pass(?= \S+(?:\n|$)))|add-mask`,
    "^(?: |::)",
  ],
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
  // A helper that logs in, whatever its name and with or without brackets: the string after the user's name.
  [String.raw`(?:log|sign)_?[iI]n\w{0,24}(?=[ (]["'])`, `(?<=^[ (]["'][^"']+["']), ?(?=["'])`],
  // A cipher, a hash or a service's client takes its key first.
  [
    String.raw`(?:bcrypt|argon2|AES|DES3?|Blowfish|ChaCha20|hmac|HMAC|aes)\.\w+|Fernet|SecretKeySpec|Stripe|Twilio|SendGrid\w*|Resend|Mailgun|OpenAI|Anthropic|Github|WebClient|Bot`,
    String.raw`^\((?:\[\]byte\()?(?=b?["'][^\s/"']+["'])`,
  ],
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

/** Passwords that are given to a program or a call by their place, with no telling name. */
export function findPasswordArguments(text: string): Range[] {
  const found: Range[] = [];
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
