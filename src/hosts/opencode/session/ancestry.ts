import { LRUCache } from "lru-cache";
import { fields, string } from "../../../values.ts";

/** Where a session stands among the subagents of a conversation. */
export interface Ancestry {
  /** The session that the user talks to, which is this one unless it has a parent. */
  readonly root: string;
  readonly parent: string | undefined;
  /** When it was made, in milliseconds since the epoch. */
  readonly created: number;
}

/** Asks the host once for each session. If it cannot say, the session counts as an old one with no parent. */
export function createAncestry(
  getSession: (id: string) => Promise<unknown>,
): (id: string) => Promise<Ancestry> {
  const known = new LRUCache<string, Ancestry>({ max: 1000 });

  return async function ancestry(id: string): Promise<Ancestry> {
    const alone = { root: id, parent: undefined, created: 0 };
    const cached = id ? known.get(id) : alone;
    if (cached) return cached;
    try {
      const { parentID, time } = fields(await getSession(id));
      const parent = string(parentID);
      const root = parent ? (await ancestry(parent)).root : id;
      const found = { root, parent, created: Number(fields(time).created) };
      known.set(id, found);
      return found;
    } catch {
      return alone;
    }
  };
}
