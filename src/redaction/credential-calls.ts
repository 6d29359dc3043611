import { headAndTail } from "../routing/evidence/head-and-tail.ts";
import { isCredentialFile } from "./credential-files.ts";
import { MASK } from "./excerpt.ts";
import { mayNameSecret } from "./hints.ts";
import { decode } from "./plain-text.ts";
import { allMatches } from "./ranges.ts";
import { isSecretName } from "./secret-names.ts";

/** A field that holds a path, or a list of them. */
const PATH_FIELD =
  /"(?:\w*[pP]aths?|files?|file_?[nN]ame|target_file|include|glob)"\s*:\s*("(?:[^"\\]|\\.){1,600}"|\[[^\]]*\])/g;
const TEXT_FIELD = /"(?:content|contents|text|file_text|edits|diff|patch|(?:old|new|insert)\w*)":/;

/** Programs and functions that show a file. `source .env` and `ssh -i key.pem` use one, and show nothing of it. */
const SHOWS_FILE =
  /(?<![\w.-])(?:(z?[ef]?grep|rg|ag|sed|awk|jq|yq|[Ss]elect-[Ss]tring)|z?cat|bat|tac|nl|head|tail|less|more|cut|sort|uniq|tr|strings|xxd|od|hexdump|base64|diff|show|blame|log|type|TYPE|gc|[Gg]et-[Cc]ontent|openssl|sops|done)(?![^\s"<])|\b(?:open|read_?[fF]ile\w*|Path|dotenv_values)\(/;
const SECRET_STORE =
  /\b(?:(?:go)?pass show|op read|bw get|secret-tool lookup|find-\w+-password|vault (?:kv get|read)|get-secret-value|secrets versions access|keyvault secret show|sops (?:-d|--decrypt)|ansible-vault view|git credential fill)\b|--with-decryption|\bget secrets? .{0,200}(?:jsonpath|template)/;
const PRINTS_BY_NAME =
  /\b(?:(?:printenv|terraform output|config(?:ure)? get|config:get) (?:-\w+ )?([\w.-]+)|[jy]q (?:-\w+ )*["']?[\w.[\]]{0,100}\.(\w+))/;
/**
 * A variable that `echo` or `printf` prints with no label before it. With one, the label gives the value away.
 * The command may end with the string that it stands in, as in `["bash", "-c", "echo $TOKEN"]`.
 */
const PRINTS_VARIABLES =
  /\b(?:echo|printf|Write-(?:Output|Host))(?: +(?:-\w+|["']?%[\w\\]+["']?))*((?: +"?(?:\$\{?(?:[eE]nv:)?\w+\}?|%\w+%)"?)+)\s*(?:$|\||2>|["'`](?:[,\]}"]|$))/;
/** Text that is written somewhere. What an interpreter is given is a script, and is read like one. */
const HERE_DOCUMENT =
  /(?<!\b(?:python[\d.]*|node|ruby|perl|php|(?:ba|z)?sh) (?:- ?)?|<)<<-? ?["']?([A-Za-z_]\w*)["']?[\s\S]*?(?:\n\1\b|$)/g;
/** The quoted pattern or script of grep and its like, in which `;` and `|` end no command. */
const QUOTED_PATTERN = /\b(?:[ef]?grep|rg|sed|awk|jq|yq)(?: -\S+)* (?:'[^']*'|"[^"\n]*")/g;
/** A backslash that continues a command on the next line, as it is and in JSON. */
const CONTINUATION = / \\(?:\n|\\\\n)/g;
/** A Windows path in JSON. In `C:\\app\\token`, the `\\t` would be taken for a tab. */
const WINDOWS_PATH = /(?<![^\s"'])(?:[A-Za-z]:|\.)(?:\\\\[\w.-]+)+/g;
const WORD = /(?<=\s)(?:"[^"\n]*"|'[^'\n]*')|[^\s"'`,()[\]{}<|&]+/g;

/** The credentials file that a reading, searching or editing tool is given. */
function credentialPath(call: string): RegExpExecArray | undefined {
  return allMatches(PATH_FIELD, call).find(([, paths = ""]) => paths.split('"').some(isCredentialFile));
}

/** For a call that writes a credentials file, its arguments with nothing but the path. */
export function withoutWrittenText(call: string): string {
  // The path stands at one end of the arguments, which may be megabytes long.
  const ends = headAndTail(call);
  const path = TEXT_FIELD.test(ends) ? credentialPath(ends) : undefined;
  return path ? `{${path[0]}} ${MASK}` : call;
}

/** Whether the output of a call with these arguments may be a credentials file, or a secret that was asked for. */
export function showsCredentials(call: string): boolean {
  const ends = headAndTail(call);
  if (!mayNameSecret(ends) && !SECRET_STORE.test(ends)) return false;
  if (credentialPath(ends)) return true;
  // A tool that edits another file, or a patch, may quote any command.
  if (TEXT_FIELD.test(ends) || ends.includes("*** Begin Patch")) return false;
  const script = decode(
    ends
      .replace(/"(?:description|justification|workdir)": ?"(?:[^"\\]|\\.)*"/g, "")
      .replace(CONTINUATION, " ")
      .replace(WINDOWS_PATH, (path) => path.replaceAll("\\\\", "/")),
  ).text;
  const commands = script
    .replace(HERE_DOCUMENT, "\n")
    .replace(QUOTED_PATTERN, (pattern) => pattern.replace(/[\n;&|]/g, " "))
    .split(/\n|;|&&|\|\|| \| /);
  if (commands.some((command) => printsSecret(command) || filesShownBy(command).some(isCredentialFile)))
    return true;
  // In `for f in .env*; do cat $f` and `find -name .env | xargs cat`, the name stands elsewhere.
  const indirect = commands.some(
    (command) => /\bxargs |\{\}|\$\{?[a-z]/.test(command) && SHOWS_FILE.test(command),
  );
  return indirect && wordsOf(script).some((word) => word.includes(".") && isCredentialFile(word));
}

/** Such a command prints the bare value, with no name beside it to give it away. */
function printsSecret(command: string): boolean {
  if (SECRET_STORE.test(command)) return true;
  const [, ...names] = PRINTS_BY_NAME.exec(command) ?? [];
  const variables = PRINTS_VARIABLES.exec(command)?.[1]?.match(/\w+/g) ?? [];
  return [...names, ...variables].some((name) => name !== undefined && isSecretName(name));
}

function filesShownBy(command: string): string[] {
  const program = SHOWS_FILE.exec(command);
  if (!program) return [];
  const words = wordsOf(
    command.slice(program.index + program[0].length).replace(/>>? *\S+|--exclude\S*| -[ABCm] \d+/g, ""),
  );
  // In `grep -ex .env`, the option holds the pattern, and so counts as the first operand.
  const operands = words.filter((word) => !/^-[\w-]+$/.test(word) || /^-e\w/.test(word));
  // The first operand of grep and its like is a pattern. `HEAD:.env` and `--include=.env` end in a name.
  const files = operands.slice(program[1] && !operands[0]?.startsWith("--") ? 1 : 0);
  // A bare word such as `password` is more likely part of a script or a message than a file.
  const isFile = (word: string): boolean =>
    program[0] === "cat" || /[./\\]|^(?:id_|credentials|kubeconfig)/.test(word);
  return files.map((word) => word.split(/=|:(?!\\)/).at(-1) ?? "").filter(isFile);
}

function wordsOf(command: string): string[] {
  return (command.match(WORD) ?? []).map((word) => word.replace(/^["']|["';]+$/g, ""));
}

/** Fixed phrases, so that nothing of the file can pass with them. */
const OUTCOME =
  /No such file or directory|Permission denied|File not found|File does not exist|\b(?:exited with code|Exit code:?) \d{1,3}\b/g;

/** What stands in for such an output. */
export function withhold(output: string): string {
  if (output === "") return "";
  return ["[redacted: credentials]", ...new Set(output.slice(0, 400).match(OUTCOME))].join("\n");
}
