import { describe, expect, test } from "vitest";
import { scratch } from "../support/scratch.ts";
import { WIRES, withUsers } from "../support/users.ts";

const NUMBERS = [...Array(12).keys()];
const drawOf = ({ line }) => `${line.compared_turn} ${line.arm}`;

describe.each(WIRES)("on %s", (wire) => {
  test("with no id, a turn keeps its arm, and a retry, a restart and a replica draw the same", async () => {
    const { user, restart } = await withUsers(wire, { compareWith: "high", maxEffort: "medium" });
    async function play() {
      const draws = [];
      for (const n of NUMBERS) {
        const client = user();
        const steps = [await client.say(`low look ${n}`), await client.resend(), await client.say()];
        expect(new Set(steps.map(drawOf)).size).toBe(1);
        const effort = steps[0].line.arm === "fixed" ? "high" : "low";
        expect(steps.map(({ sent }) => sent.effort)).toEqual([effort, effort, effort]);
        draws.push(drawOf(steps[0]));
      }
      return draws;
    }
    const draws = await play();
    expect(new Set(draws.map((draw) => draw.split(".")[0])).size).toBe(NUMBERS.length);
    expect(new Set(draws.map((draw) => draw.split(" ")[1]))).toEqual(new Set(["routed", "fixed"]));
    await restart();
    expect(await play()).toEqual(draws);
    await restart({ stateDir: scratch() });
    expect(await play()).toEqual(draws);
  });

  test("a turn keeps its arm when its history is rewritten midway", async () => {
    const { user } = await withUsers(wire, { compareWith: "high" });
    const client = user({ conversationId: "one" });
    const first = await client.say("low look");
    client.history = [{ role: "user", content: "A summary." }];
    expect(drawOf(await client.say())).toBe(drawOf(first));
  });

  test("a steered turn runs as steered, and is logged without an arm", async () => {
    const { user } = await withUsers(wire, { compareWith: "high" });
    for (const n of NUMBERS) {
      const how = n % 2 ? { pin: "low" } : { headers: { "x-jev-max-effort": "low" } };
      const { sent, line } = await user().say(`max ${n}`, how);
      expect([sent.effort, line.arm, line.compare_with]).toEqual(["low", null, "high"]);
      expect(line.compared_turn).toMatch(/^[\w-]+\.[\w-]+$/);
    }
  });

  test("a turn that began before the comparison, a side request and shadow are not drawn", async () => {
    const { user, restart } = await withUsers(wire);
    const client = user({ conversationId: "one" });
    await client.say("low look");
    await restart({ compareWith: "high" });
    const steps = [await client.say(), await client.say("title", { intent: { kind: "side" } })];
    await restart({ compareWith: "high", shadow: true });
    steps.push(await client.say("low"));
    expect(steps.map(drawOf)).toEqual(["null null", "null null", "null null"]);
  });
});
