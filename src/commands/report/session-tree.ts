import { LRUCache } from "lru-cache";
import type { LogEntry } from "../../log/reader.ts";
import { MAX_FOLLOWED } from "./aggregator.ts";

export interface SessionTree {
  /** Learns the entry's parent. Returns its session, that one's parent, and so on up to the user's own. */
  ancestry(entry: LogEntry): string[];
}

/** Ends the search in a damaged log, where two sessions may name each other as parent. */
const MAX_DEPTH = 32;

export function createSessionTree(): SessionTree {
  const parents = new LRUCache<string, string>({ max: MAX_FOLLOWED });
  return {
    ancestry({ session, parent_session: parent }) {
      if (session !== null && parent !== null) parents.set(session, parent);
      const chain: string[] = [];
      for (let next = session ?? parent; next !== null && chain.length < MAX_DEPTH; ) {
        chain.push(next);
        next = parents.get(next) ?? null;
      }
      return chain;
    },
  };
}
