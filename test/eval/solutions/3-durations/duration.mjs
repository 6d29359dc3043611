const UNITS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

export function parseDuration(text) {
  const plain = text.trim().toLowerCase();
  if (!/^-?(?:\d+(?:ms|[dhms]) *)*\d+(?:\.\d+)?(?:ms|[dhms])$/.test(plain)) throw new SyntaxError(text);
  let total = 0;
  let previous = Infinity;
  for (const [, amount, unit] of plain.matchAll(/([\d.]+)(ms|[dhms])/g)) {
    if (UNITS[unit] >= previous) throw new SyntaxError(text);
    previous = UNITS[unit];
    total += amount * previous;
  }
  return plain.startsWith("-") ? 0 - Math.round(total) : Math.round(total);
}
