/** Adds figures of which either may be unknown. The total stays `null`, and not 0, until one part is known. */
export function addKnown(total: number | null, part: number | null): number | null {
  return part === null ? total : (total ?? 0) + part;
}

/** Whether a logged step's upstream refuses or removes all effort updates, so that nothing chose its effort. */
export function ranWithoutUpdates({ reason }: { readonly reason: string | null }): boolean {
  return reason === "updates_unsupported" || reason === "updates_stripped";
}
