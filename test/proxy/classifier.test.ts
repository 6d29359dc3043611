import { expect, test } from "vitest";
import { json } from "../fakes/server.ts";
import { request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

test("a conversation that makes the classifier answer 500 leaves the others their verdicts", async () => {
  const { send, jev, lines } = await rig({ jevRetries: 0 });
  jev.intercept = ({ state }, response) => {
    if (state.user_request === "bad") json(response, 500, {});
    return response.writableEnded;
  };
  const history = [user("bad")];
  for (const round of [1, 2, 3]) {
    await send(request(history), { headers: { "x-session-id": "one" } });
    history.push(...toolRound(round));
  }
  await send(request([user("good")]), { headers: { "x-session-id": "two" } });
  expect(lines.map((line) => line.fallback)).toEqual(["jev_error", "jev_error", "jev_circuit_open", null]);
});
