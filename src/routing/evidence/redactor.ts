/** Makes text fit to leave the machine. */
export interface Redactor {
  /** The head and tail of `text`, about `limit` characters in all, with secrets masked. */
  excerpt(text: string, limit: number): string;
  /** The same for a tool call's arguments, which also tell whether its output shows a credentials file. */
  excerptCall(text: string, limit: number): { readonly text: string; readonly showsCredentials: boolean };
  /** What is sent in place of such an output. */
  withhold(output: string): string;
}
