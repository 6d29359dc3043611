import type { SessionHistory } from "../../../routing/call.ts";
import type { KeyValueStore } from "../../../routing/lineage/store.ts";
import { fields } from "../../../values.ts";
import type { Steering } from "../steering/command.ts";

/** What the plugin remembers about one of the host's sessions. It holds no text. */
export interface SessionState extends SessionHistory {
  /** Present while Auto is on. */
  readonly auto?: AutoState | undefined;
  /** Present while `/jev` has set anything. */
  readonly steering?: Steering | undefined;
}

export interface AutoState {
  /** Auto's latest choice. */
  readonly model: string;
  /** The model of the `simple` tier, without its variant, if the other tiers have others. */
  readonly smallModel?: string | undefined;
  /** An earlier choice that the host has put in its picker, and so sends in Auto's stead. */
  readonly shown?: string | undefined;
  /** The effort variant that the user picked with Auto. */
  readonly pin?: string | undefined;
  /** For each agent that Auto has run in, the choices that its own picker may hold. */
  readonly pickers?: Readonly<Record<string, readonly string[]>> | undefined;
  /** The model of another agent, which has run since Auto's latest choice. */
  readonly visited?: string | undefined;
}

export interface SessionStates {
  read(session: string): Promise<SessionState>;
  change(session: string, change: SessionState | ((before: SessionState) => SessionState)): Promise<void>;
  forget(session: string): Promise<void>;
}

export function createSessionStates(store: KeyValueStore): SessionStates {
  const read = async (session: string): Promise<SessionState> =>
    fields(await store.read(`session ${session}`));
  // One at a time, or two changes to one session would each undo the other.
  let changing: Promise<void> = Promise.resolve();
  return {
    read: (session) => changing.then(() => read(session)),
    change(session, change) {
      changing = changing.then(async () => {
        const before = await read(session);
        const after = { ...before, ...(typeof change === "function" ? change(before) : change) };
        if (JSON.stringify(after) !== JSON.stringify(before)) await store.write(`session ${session}`, after);
      });
      return changing;
    },
    forget(session) {
      changing = changing.then(async () => {
        if (Object.keys(await read(session)).length > 0) await store.write(`session ${session}`, undefined);
      });
      return changing;
    },
  };
}
