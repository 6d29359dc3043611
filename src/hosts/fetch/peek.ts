const MAX_PEEK_BYTES = 64 << 10;

/** The start of a reply's text, and a reply that still yields all of it. */
export async function peek(response: Response): Promise<[text: string, unread: Response]> {
  if (!response.body) return ["", response];
  const [ours, theirs] = response.body.tee();
  const reader = ours.getReader();
  const chunks: Uint8Array[] = [];
  for (let size = 0; size < MAX_PEEK_BYTES; ) {
    const { done, value } = await reader.read();
    if (done) break;
    chunks.push(value);
    size += value.length;
  }
  // Not awaited: one branch's cancellation settles only with the other's.
  reader.cancel().catch(() => {});
  return [Buffer.concat(chunks).toString(), new Response(theirs, response)];
}
