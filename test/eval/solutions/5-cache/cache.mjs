export function createCache(load, limit) {
  const entries = new Map();
  const queue = [];
  let running = 0;

  async function run(entry) {
    running++;
    entry.stale = false;
    const [outcome] = await Promise.allSettled([(async () => load(entry.key))()]);
    running--;
    if (entry.stale) queue.push(entry);
    else if (outcome.status === "fulfilled") {
      entry.done = true;
      entry.resolve(outcome.value);
    } else {
      entries.delete(entry.key);
      entry.reject(outcome.reason);
    }
    advance();
  }

  function advance() {
    while (running < limit && queue.length > 0) run(queue.shift());
  }

  return {
    get(key) {
      if (!entries.has(key)) {
        entries.set(key, { key, ...Promise.withResolvers() });
        queue.push(entries.get(key));
        advance();
      }
      return entries.get(key).promise;
    },
    invalidate(key) {
      const entry = entries.get(key);
      if (entry?.done) entries.delete(key);
      else if (entry) entry.stale = true;
    },
  };
}
