import type { Notes } from "../routing/store.ts";
import { fields } from "../wires/values.ts";

/** What the plugin remembers about one of the host's sessions. It holds no text. */
export interface SessionNote {
  /** While the session is not routed: the request-level effort that it uses, or empty for none. */
  readonly unroutedBase?: string | undefined;
}

export interface SessionNotes {
  read(session: string): Promise<SessionNote>;
  change(session: string, change: SessionNote): Promise<void>;
  forget(session: string): Promise<void>;
}

export function createSessionNotes(notes: Notes): SessionNotes {
  const read = async (session: string): Promise<SessionNote> =>
    fields(await notes.read(`session ${session}`));
  return {
    read,
    async change(session, change) {
      const before = await read(session);
      const after = { ...before, ...change };
      if (JSON.stringify(after) !== JSON.stringify(before)) await notes.write(`session ${session}`, after);
    },
    async forget(session) {
      if (Object.keys(await read(session)).length > 0) await notes.write(`session ${session}`, undefined);
    },
  };
}
