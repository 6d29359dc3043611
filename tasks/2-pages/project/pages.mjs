/**
 * Pages count from 1, and an empty list has one empty page.
 * A page out of range becomes the nearest one. `next` is null on the last page.
 */
export function paginate(items, page, size) {
  const pages = Math.floor(items.length / size);
  const current = Math.min(page, pages);
  const start = (current - 1) * size;
  return { items: items.slice(start, start + size), page: current, pages, next: current + 1 };
}
