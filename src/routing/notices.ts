export interface Notice {
  readonly level: "info" | "warning";
  readonly message: string;
}

/** Tells the user of each cause once, and once more when it ends. */
export interface Notices {
  raise(cause: string, message: string, level?: Notice["level"]): void;
  /** Ends every raised cause that starts with `cause`. */
  clear(cause: string, message: string): void;
  /** The warnings that still stand. */
  warnings(): string[];
}

const MAX_CAUSES = 200;

export function createNotices(show: (notice: Notice) => void): Notices {
  const raised = new Map<string, Notice>();
  return {
    raise(cause, message, level = "warning") {
      if (raised.has(cause)) return;
      raised.set(cause, { level, message });
      // Some causes belong to one conversation, and never end.
      if (raised.size > MAX_CAUSES) raised.delete(raised.keys().next().value ?? "");
      show({ level, message });
    },
    warnings: () => [
      ...new Set(
        [...raised.values()].flatMap(({ level, message }) => (level === "warning" ? [message] : [])),
      ),
    ],
    clear(cause, message) {
      if (raised.size === 0) return;
      const ended = [...raised.keys()].filter((each) => each.startsWith(cause));
      for (const each of ended) raised.delete(each);
      if (ended.length > 0) show({ level: "info", message });
    },
  };
}
