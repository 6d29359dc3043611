import type { StoreOperation, SupervisedStore } from "./supervise.ts";

export interface PostponingStore extends SupervisedStore {
  /** Writes once the event loop has sent what is waiting, or just before the next read or write if that is sooner. */
  readonly writeSoon: StoreOperation;
}

export function withPostponedWrites(store: SupervisedStore): PostponingStore {
  let postponed: (() => void) | undefined;

  function startPostponed(): void {
    const start = postponed;
    postponed = undefined;
    start?.();
  }

  /** A postponed record that was written last would overwrite its own correction. */
  function inOrder(operation: StoreOperation): StoreOperation {
    return (work) => {
      startPostponed();
      return operation(work);
    };
  }

  return {
    ...store,
    read: inOrder(store.read),
    write: inOrder(store.write),
    writeSoon: inOrder(
      (work) =>
        new Promise((resolve) => {
          postponed = () => resolve(store.write(work));
          setImmediate(startPostponed);
        }),
    ),
    close() {
      startPostponed();
      return store.close();
    },
  };
}
