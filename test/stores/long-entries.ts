/** Updates that differ from those of any other `seed` from the first on, and so share no chunk with them. */
export const updatesOf = (length, seed = 0) =>
  Array.from({ length }, (_, n) => ({ at: seed + 2 * n, effort: n % 2 ? "low" : "high" }));

export const longEntry = (hash, length, { seed, ...rest } = {}) => ({
  hash,
  policy: "p",
  lineage: { base: "medium", updates: updatesOf(length, seed) },
  ...rest,
});
