import type { Range } from "../ranges.ts";
import { findSecretNames } from "../secret-names.ts";
import { inAccountList } from "./account-list.ts";
import { inAssignment } from "./assignment.ts";
import { inCall } from "./call.ts";
import { inMarkup } from "./markup.ts";
import { type Mention, mentionOf } from "./mention.ts";
import { inNeighbouringField } from "./neighbouring-field.ts";
import { findSecretColumns } from "./table-columns.ts";
import { unassigned } from "./unassigned.ts";

/** The values that stand near a secret's name. The name, and the rest of the line, are kept. */
export function findNamedValues(text: string): Range[] {
  const found: Range[] = [];
  let masked: Range = [0, 0];
  const headings: Mention[] = [];
  for (const name of findSecretNames(text)) {
    // A name inside a value needs no look of its own, which keeps the search linear.
    if (name.start >= masked[0] && name.end < masked[1]) continue;
    const mention = mentionOf(text, name);
    const assigned = inAssignment(mention);
    if (!assigned && !name.doubtful) headings.push(mention);
    const values = assigned ?? withoutSign(mention);
    found.push(...values, ...inAccountList(mention));
    const [start, end] = values[0] ?? masked;
    masked = start >= masked[0] && start <= masked[1] ? [masked[0], Math.max(end, masked[1])] : [start, end];
  }
  return [...found, ...findSecretColumns(headings)];
}

/** A search returns `undefined` where its syntax does not apply, and no ranges where it does and holds no secret. */
function withoutSign(mention: Mention): Range[] {
  const inField = inNeighbouringField(mention);
  if (mention.name.doubtful) return inField;
  return [...inField, ...(inMarkup(mention) ?? inCall(mention) ?? unassigned(mention))];
}
