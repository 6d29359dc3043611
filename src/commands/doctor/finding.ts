/** The result of one check. Only `FAIL` makes the command fail. */
export interface Finding {
  readonly status: "ok" | "note" | "FAIL";
  readonly text: string;
  readonly fix?: string;
}

export const ok = (text: string): Finding => ({ status: "ok", text });
export const note = (text: string, fix: string): Finding => ({ status: "note", text, fix });
export const fail = (text: string, fix: string): Finding => ({ status: "FAIL", text, fix });
