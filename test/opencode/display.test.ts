import { expect, test } from "vitest";
import { statusIn } from "../../src/hosts/opencode/session/status.ts";
import { badge, conversationCost, summary } from "../../src/hosts/opencode/ui/display.ts";
import { explainStep } from "../../src/log/explain.ts";

test.each([
  [{ source: "jev", trigger: "failure", confidence: 0.82 }, "after a failure · jev 82%"],
  [{ source: "rules", trigger: "read", confidence: null }, "after a read · rules"],
  [{ source: "predicted", trigger: "edit" }, "guessed after an edit"],
  [{ source: "jev", trigger: "prompt", cause: "agent_floor" }, "on your prompt · the agent's floor"],
  [{ source: "pinned", cause: "cap" }, "your cap"],
  [{ source: "pinned", arm: "fixed", cause: "agent_cap" }, "fixed for the comparison"],
  [{ source: "held", reason: "tool_loop" }, "set for the whole turn"],
  [{ source: "jev", reason: "updates_stripped" }, "! the gateway drops updates"],
  [{ source: null, reason: "pro_mode" }, "! not routed (pro mode)"],
])("%j reads as %s", (step, words) => expect(explainStep(step)).toBe(words));

test("a status that 0.1.0 saved is still shown", () => {
  const step = { effort: "high", source: "jev", reason: null, verdict: "high", waited_ms: 12 };
  const saved = { session: "s", current: step, tier: "simple", recent: [step], efforts: { high: 1 } };
  const status = statusIn({ "jev-router": saved }, "s");
  expect(badge(status)).toBe("high · jev");
  expect(summary(status, undefined)).toMatch(/high +jev +12 ms[\s\S]*Cost: not known/);
});

test("the cost includes subagents at any depth", async () => {
  const children = { a: [{ id: "b", cost: 2 }, { id: "c" }], b: [{ id: "d", cost: 4 }] };
  expect(await conversationCost({ id: "a", cost: 1 }, async (id) => children[id] ?? [])).toEqual({
    total: 7,
    ofSubagents: 6,
    subagents: 3,
  });
});
