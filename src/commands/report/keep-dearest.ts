const MAX_LISTED = 10;

/** Puts `item` into `list` if it is among the ten dearest so far. The dearest is first, and unknown costs last. */
export function keepDearest<Item extends { readonly costUsd: number | null }>(
  list: Item[],
  item: Item,
): void {
  const place = list.findLastIndex(({ costUsd }) => (costUsd ?? -1) >= (item.costUsd ?? -1)) + 1;
  list.splice(place, 0, item);
  if (list.length > MAX_LISTED) list.pop();
}
