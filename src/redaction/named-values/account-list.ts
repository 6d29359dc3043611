import { endOf, matchAt, type Range, rangesOf, shift } from "../ranges.ts";
import { indentedBlock, isPlaceholder } from "../values.ts";
import type { Mention } from "./mention.ts";

/** What opens a block, as in `basic_auth {`, `basicauth /admin/* {` or `chpasswd:`. */
const OPENS_BLOCK = /(?:(?: [/*]\S*)? \{|:)(?=\n)/y;
/** A line that is a user and a password: `bob hunter2` or `bob:hunter2`. */
const ACCOUNT = /^[ \t-]+(?!return |throw |raise |await |import )[a-z][\w.@-]*[ :]([^\s:;(){}=,|>]{4,})$/dgm;

/** The passwords in a block of accounts under a secret's name. */
export function inAccountList({ text, name, before, opensLine }: Mention): Range[] {
  const opening = opensLine && !name.doubtful && matchAt(OPENS_BLOCK, text, name.end);
  if (!opening) return [];
  const [start, end] = indentedBlock(text, endOf(opening), before.search(/[^\s-]|$/));
  const passwords = shift(rangesOf(ACCOUNT, text.slice(start, end)), start);
  return passwords.filter((range) => !isPlaceholder(text.slice(...range)));
}
