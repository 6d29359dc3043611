/** Makes text fit to leave the machine. */
export interface Redactor {
  /** The head and tail of `text`, about `limit` characters in all, with secrets masked. */
  excerpt(text: string, limit: number): string;
}
