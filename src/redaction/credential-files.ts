import { mayNameSecret } from "./hints.ts";
import { decode } from "./plain-text.ts";
import { allMatches, endOf, lineEnd, lineStart, matchAt, type Range, rangeOf } from "./ranges.ts";

const DATA_FILE = String.raw`(?:\.(?:json|ya?ml|toml|ini|xml|txt|csv|conf|cfg|properties|tfrc|db|enc))*`;
const CREDENTIAL_FILE = new RegExp(
  `(?:^|/)(?:${[
    String.raw`\.env(?:rc|[._*-][\w.*-]*)?|[^/]+\.env|\.dev\.vars|\.flaskenv`,
    String.raw`[._]netrc|\.(?:npmrc|pypirc|pgpass|my\.cnf|s3cfg|boto|dockercfg|authinfo|yarnrc\.yml|terraformrc)|\.?htpasswd`,
    String.raw`id_(?:rsa|dsa|ecdsa|ed25519)[\w-]*|ssh_host_\w+_key`,
    String.raw`[^/]+\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|tfvars|tfvars\.json|tfstate|secrets?)`,
    String.raw`(?:[\w.-]*[._-])?(?:credentials?|creds|secrets?|passwords?|kubeconfig|token|api[_-]?keys?|vault[_-]pass)(?:[._-](?:prod\w*|dev\w*|staging|local))?${DATA_FILE}`,
    String.raw`(?:client_secret|service[_-]?account)[\w.-]*\.json|auth\.json|rclone\.conf|kubeconfig[\w.-]*\.ya?ml`,
    String.raw`\.kube/config|\.docker/config\.json|gh/hosts\.yml|etc/g?shadow|run/secrets/[\w./*-]+`,
  ].join("|")})(?:\\.(?:bak|old|orig|backup))?$`,
  "i",
);
/** A sample holds no credentials, and `process.env` is no file. */
const LOOKALIKE =
  /\.(?:example|sample|template|dist|[jt]s|py)$|(?<![\w-])(?:process|meta|os|self|this)\.(?:env|key)$/i;
const MAX_PATH_CHARS = 300;

/** Whether a file's name says that it holds credentials. */
export function isCredentialFile(path: string): boolean {
  if (!mayNameSecret(path)) return false;
  const normal = path.slice(-MAX_PATH_CHARS).replace(/\\+/g, "/");
  return CREDENTIAL_FILE.test(normal) && !LOOKALIKE.test(normal);
}

/** Lines that announce a file's contents: in a diff, a patch, `head`, OpenCode's reader, or a pasted terminal. */
const HEADER =
  /^(?:diff --git .* (\S+)$|(?:\+\+\+|---) (?!\/dev\/null)([^\s:]+|[^\t\n]+(?=\t))(?:\t.*)?$|\*\*\* (?:Add|Update|Delete) File: (.+)|==> (.+) <==|<path>(.+)<\/path>|[^\s=#]{0,80} ?[$%❯] (?:cat (\S+)$)?|\*\*\* End Patch|<\/content>|```(?:\w+ )?(\S*))/gm;
const HEADER_OPENINGS = ["+++ ", "*** Add File: ", "*** Update File: ", "==> ", "<path>", "$ cat ", "% cat "];

/** The last header in `text`, as a line, if it announces a credentials file. */
export function credentialHeaderIn(text: string): string {
  if (text === "") return "";
  // `includes` is many times faster than a `lastIndexOf` that finds nothing.
  let at = Math.max(...HEADER_OPENINGS.map((each) => (text.includes(each) ? text.lastIndexOf(each) : -1)));
  // A deleted file is named on the line above.
  if (text.startsWith("+++ /dev/null", at)) at = text.lastIndexOf("--- ", at);
  if (at === -1) return "";
  // The next prompt ends what `cat` printed.
  if (text.startsWith("cat ", at + 2) && text.includes(text.slice(at, at + 2), at + 1)) return "";
  const [header] = allMatches(HEADER, decode(text.slice(at, at + MAX_PATH_CHARS)).text);
  return header && announcesCredentials(header) ? `${header[0]}\n` : "";
}

function announcesCredentials(header: RegExpExecArray): boolean {
  // Git puts quotes around a path that is not ASCII.
  return isCredentialFile(header.slice(1).find(Boolean)?.replaceAll('"', "") ?? "");
}

/** grep's `path:7:text`, `path-7-text` and `path:text`, but not a complaint such as `path: not found`. */
const GREP_LINE =
  /^((?:[A-Z]:)?[\w@~./\\\u0080-\uffff-]{1,300}?)(?::\d+:|-\d+-|:(?! \S|\d+:)|-(?=[\w]+=))(.+)/gm;
/** Before `:7:` a path may hold anything, such as a space or the `-01-` of a date. */
const GREP_MATCH = /^((?:[A-Z]:)?[^:\n]{1,300}):\d+:(.+)/gm;
/** A file's name on a line of its own, above numbered lines of it. Only an absolute path may hold spaces. */
const GREP_GROUP = /^(\S{1,300}?|(?:\/|[A-Z]:).{1,300}?):?\n((?: *(?:Line )?\d+[:-].*\n?|--\n)+)/dgm;
/** `echo text >> path`, `printf text | tee path` and `sed -i script path`. */
const WRITE =
  /\b(?:echo|printf|sed -i\S*) ((?:"[^"]{0,400}"|'[^']{0,400}'|[^\n"';&|>]){1,200}?) *(?:>>? *|\| *(?:sudo )?tee (?:-a )?| (?=[^\s"'>|]+(?:$|[\n;"]| &&)))["']?([^\s"';&|>]+)/dg;

/** The parts of a text that are the contents of a credentials file, as the text itself shows. */
export function findCredentialFileContents(text: string): Range[] {
  const found: Range[] = [];
  const headers = allMatches(HEADER, text);
  for (const [index, header] of headers.entries()) {
    if (announcesCredentials(header)) {
      const next = headers[index + 1]?.index ?? text.length + 1;
      if (next > endOf(header) + 2) found.push([endOf(header) + 1, next - 1]);
    }
  }
  const matches = /:\d+:/.test(text) ? allMatches(GREP_MATCH, text) : [];
  for (const line of [...allMatches(GREP_LINE, text), ...matches]) {
    const [whole, path = "", contents = ""] = line;
    // With no folder, dot or number, `password:x` is a setting.
    const isPath =
      /\/|^\./.test(path) ||
      whole.length > path.length + contents.length + 1 ||
      /\.(?:env|json|ya?ml|pem|tfvars)$/.test(path);
    if (isPath && isCredentialFile(path)) found.push([endOf(line) - contents.length, endOf(line)]);
  }
  for (const group of allMatches(GREP_GROUP, text))
    if (isCredentialFile(group[1] ?? "")) found.push(rangeOf(group));
  const mayWrite = text.includes("echo ") || text.includes("printf ") || text.includes("sed -i");
  for (const write of mayWrite ? allMatches(WRITE, text) : []) {
    const written = write.indices?.[1];
    if (written && isCredentialFile(write[2] ?? "")) found.push(written);
  }
  return text.includes("<<") ? [...found, ...hereDocuments(text)] : found;
}

/** `cat > path <<EOF`, in either order, and `tee path <<EOF`. */
function hereDocuments(text: string): Range[] {
  const found: Range[] = [];
  for (let at = 0; ; ) {
    const opening = matchAt(/<<-? ?["']?(\w{1,32})/g, text, at);
    if (!opening) return found;
    at = lineEnd(text, opening.index);
    const targets = allMatches(
      /(?:> ?|tee (?:-a )?)["']?([^\s"'<>]+)/g,
      text.slice(lineStart(text, opening.index), at),
    );
    if (!targets.some(([, path = ""]) => isCredentialFile(path))) continue;
    const end = text.indexOf(`\n${opening[1]}`, at);
    found.push([at + 1, end === -1 ? text.length : end]);
    if (end === -1) return found;
    at = end;
  }
}
