export function totalLength(pieces: readonly Buffer[]): number {
  return pieces.reduce((sum, piece) => sum + piece.length, 0);
}

/** `Buffer.concat` copies even a single piece, which is what most small bodies are. */
export function join(pieces: readonly Buffer[]): Buffer {
  return (pieces.length === 1 && pieces[0]) || Buffer.concat(pieces);
}
