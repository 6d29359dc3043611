import { hash } from "node:crypto";

const MINIMUM_TOKENS = 1024;
const ENDINGS_TRIED = 21;

export const tokens = (value) => Math.ceil(JSON.stringify(value ?? "").length / 4);

/** A prompt cache: a request writes its latest ending, and reads the longest recent ending ever written. */
export function prefixCache() {
  const written = new Set();
  return (head, items, isEnding) => {
    let key = hash("sha256", JSON.stringify(head));
    let total = tokens(head);
    const endings = [];
    items.forEach((item, index) => {
      key = hash("sha256", key + JSON.stringify(item));
      total += tokens(item);
      if (isEnding(item, index) && total >= MINIMUM_TOKENS) endings.push({ key, total });
    });
    const cached = endings.slice(-ENDINGS_TRIED).findLast((each) => written.has(each.key))?.total ?? 0;
    const latest = endings.at(-1);
    if (latest) written.add(latest.key);
    return { total, cached, write: (latest?.total ?? 0) - cached };
  };
}
