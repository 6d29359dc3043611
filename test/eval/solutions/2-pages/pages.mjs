export function paginate(items, page, size) {
  const pages = Math.max(1, Math.ceil(items.length / size));
  const current = Math.max(1, Math.min(page, pages));
  const next = current < pages ? current + 1 : null;
  return { items: items.slice((current - 1) * size, current * size), page: current, pages, next };
}
