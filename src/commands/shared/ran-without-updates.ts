/** Whether a logged step's upstream refuses or removes all effort updates, so that nothing chose its effort. */
export function ranWithoutUpdates({ reason }: { readonly reason: string | null }): boolean {
  return reason === "updates_unsupported" || reason === "updates_stripped";
}
