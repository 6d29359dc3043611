import { findKnownForms } from "./known-forms.ts";
import { findNamedValues } from "./named-values/find-named-values.ts";
import type { Range } from "./ranges.ts";

/** How the lines of a kind of credentials file look. */
interface Shape {
  /** The first line. */
  readonly opening: RegExp;
  readonly line: RegExp;
}

/** `NAME=value`, but not a command after its variables, a log's line of fields or a call's arguments. */
const SETTING = /^(?! {2})(?: ?(?:export|declare -x|set))? ?[\w./:@-]+=(?!=|.*(?: -|&&|\$\(| [\w.]+=|,$))/;

const SHAPES: readonly Shape[] = [
  // .env, .npmrc, Java's properties, and what `env` prints
  { opening: SETTING, line: SETTING },
  // AWS's credentials, .pypirc, .my.cnf, rclone and WireGuard
  { opening: /^ ?\[[\w .:/-]+\]$/, line: /^ ?(?:\[[\w .:/-]+\]$|[\w.-]+ ?=(?!=))/ },
  // .netrc
  {
    opening: /^ ?machine \S+(?:$| login | password )/,
    line: /^\s*(?:machine|default|login|password|account)\b/,
  },
];
const COMMENT_OR_BLANK = /^\s*(?:[#;]|$)/;
/** With one line there is nothing to hide but the value, which its name gives away. */
const MIN_LINES = 2;

/**
 * The lines that have the shape of a credentials file, whatever printed them. One secret among them shows that
 * the others may be secrets too, under names that do not say so.
 */
export function findCredentialShapes(text: string): Range[] {
  const lines = text.split("\n");
  const holdsSecret = (range: Range): boolean => {
    const part = text.slice(...range);
    return findNamedValues(part).length > 0 || findKnownForms(part).length > 0;
  };
  return SHAPES.flatMap((shape) => filesOf(shape, lines).filter((file) => file.some(holdsSecret))).flat();
}

/** Each file is a list of stretches. A single line of another kind, such as an error, parts two and is kept. */
function filesOf(shape: Shape, lines: readonly string[]): Range[][] {
  const files: { stretches: Range[]; lines: number }[] = [];
  let otherLines = Number.POSITIVE_INFINITY;
  let end = -1;
  for (const line of lines) {
    const start = end + 1;
    end = start + line.length;
    if (COMMENT_OR_BLANK.test(line)) continue;
    const file = otherLines <= 1 ? files.at(-1) : undefined;
    if (!(file ? shape.line : shape.opening).test(line)) {
      otherLines++;
      continue;
    }
    if (file) {
      const continued = otherLines === 0 ? file.stretches.pop() : undefined;
      file.stretches.push([continued?.[0] ?? start, end]);
      file.lines++;
    } else files.push({ stretches: [[start, end]], lines: 1 });
    otherLines = 0;
  }
  return files.filter((file) => file.lines >= MIN_LINES).map((file) => file.stretches);
}

/** A name in capitals with a value, as in a `.env`. Such a file may be long, and its secrets far apart. */
export function showsVariables(text: string): boolean {
  return /=(?<=[A-Z][A-Z\d_]{1,9}=)/.test(text);
}
