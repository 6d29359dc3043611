import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, test } from "vitest";
import { openRedisStore } from "../../src/stores/redis.ts";
import { openSqliteStore } from "../../src/stores/sqlite.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { bareRouter } from "../support/bare-router.ts";
import { request, toolRound, user } from "../support/items.ts";
import { dumpRedis, redisServer } from "../support/redis.ts";
import { closing, scratch } from "../support/scratch.ts";

const STORES = {
  sqlite() {
    const path = join(scratch(), "state.db");
    const query = "SELECT page_count * page_size AS size FROM pragma_page_count, pragma_page_size";
    return {
      open: () => openSqliteStore(path),
      size: () => closing(new DatabaseSync(path)).prepare(query).get().size,
    };
  },
  async redis() {
    const redis = closing(await redisServer(scratch()));
    return {
      open: () => openRedisStore(redis.url),
      size: async () => JSON.stringify(await dumpRedis(redis)).length,
    };
  },
};

const chat = (n) => [
  { role: "assistant", content: "a" },
  { role: "user", content: `${n}` },
];

const CONVERSATIONS = {
  "a tool loop": { createWire: createResponsesWire, body: request, first: user("go"), round: toolRound },
  "a chat with Claude, whose records are permanent and have two keys": {
    createWire: createMessagesWire,
    body: (messages) => ({ model: "claude-opus-5-6", messages }),
    first: { role: "user", content: "go" },
    round: chat,
  },
};

describe.each(Object.entries(STORES))("%s", (_, prepare) => {
  test.each(Object.entries(CONVERSATIONS))(
    "grows linearly from 500 to 2,000 steps of %s, and any step can be retried",
    { timeout: 240_000 },
    async (_, { createWire, body, first, round }) => {
      const { open, size } = await prepare();
      const items = [first, ...Array.from({ length: 2000 }, (_, n) => round(n)).flat()];
      const effortAt = (step) => (step % 2 ? "low" : "high");
      function boot() {
        const wire = createWire();
        let current;
        const answer = () => ({ choice: effortAt(current), confidence: 1 });
        const { route } = closing(bareRouter({ answer, open, options: { predict: false } }));
        return (step) => {
          current = step;
          return route(wire.read(Buffer.from(JSON.stringify(body(items.slice(0, 2 * step - 1))))));
        };
      }

      const send = boot();
      const sizes = [];
      const sent = new Map();
      for (let step = 1; step <= 2000; step++) {
        const { edit } = await send(step);
        if ([1, 63, 64, 65, 128, 777, 2000].includes(step)) sent.set(step, edit.updates);
        if (step === 500 || step === 2000) sizes.push(await size());
      }
      expect(sizes[1] / sizes[0]).toBeLessThan(4.3);

      const retry = boot();
      for (const [step, updates] of sent) {
        expect(updates.map(({ effort }) => effort)).toEqual(
          Array.from({ length: step }, (_, n) => effortAt(n + 1)),
        );
        expect(await retry(step)).toMatchObject({ edit: { updates }, facts: { source: "repeat" } });
      }
    },
  );
});
