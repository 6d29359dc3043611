export function createCache(load, limit) {
  const values = new Map();
  const waiting = [];
  let running = 0;
  return {
    async get(key) {
      if (values.get(key)) return values.get(key);
      if (running >= limit) await new Promise((resolve) => waiting.push(resolve));
      running++;
      const value = await load(key);
      running--;
      waiting.pop()?.();
      values.set(key, value);
      return value;
    },
    invalidate(key) {
      values.delete(key);
    },
  };
}
