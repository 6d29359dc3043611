import * as fc from "fast-check";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createSummarise } from "../../src/routing/evidence/summarise-step.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { assistant, developer, request, toolRound, user } from "../support/items.ts";

const redactor = createRedactor(() => ["the-routers-own"]);
function gather(input, toolFailed) {
  const conversation = createResponsesWire().read(Buffer.from(JSON.stringify(request(input))));
  return createGather(redactor)(conversation, createSummarise()(conversation, toolFailed));
}

test("holds the typed request, the latest progress and the last eight calls", () => {
  const rounds = Array.from({ length: 300 }, (_, n) =>
    toolRound(n, n === 295 ? "Error: no" : `out ${n}`),
  ).flat();
  const evidence = gather([
    developer,
    user("<system-reminder>be good</system-reminder>\nfix it"),
    { type: "reasoning", summary: [{ type: "summary_text", text: "private" }], encrypted_content: "private" },
    ...rounds.slice(0, -2),
    assistant("Nearly there."),
    ...rounds.slice(-2),
    user("<system-reminder>be good</system-reminder>"),
  ]);
  expect(evidence).toMatchObject({
    user_request: "fix it",
    new_user_message: false,
    assistant_progress: "Nearly there.",
    failures: "1 of the last 8 tool calls failed, but not the latest.",
  });
  expect(evidence.tool_calls.map((call) => call.latest)).toEqual([true, ...Array(7).fill(false)]);
  expect(evidence.tool_calls[0]).toMatchObject({
    name: "bash",
    arguments: '{"command":"ls"}',
    output: "out 299",
  });
  expect(JSON.stringify(evidence)).not.toMatch(/private|careful|be good/);
});

test("a failure shows however many calls ran beside it", () => {
  const rounds = Array.from({ length: 20 }, (_, n) => toolRound(n));
  const input = [user("go"), ...rounds.map(([call]) => call), ...rounds.map(([, output]) => output)];
  const { tool_calls } = gather(input, (id) => id === "call_0");
  expect(tool_calls.map((call) => call.failed)).toEqual([...Array(7).fill(false), true]);
});

test("talk of failure in a file that was read is no failure", () => {
  const text = "Tests: 3 failed\nExit code 1";
  const { tool_calls } = gather([
    user("go"),
    ...toolRound(1, text, "read"),
    ...toolRound(2, text, "bash", { command: "./login" }),
  ]);
  expect(tool_calls.map((call) => call.failed)).toEqual([true, false]);
});

test("a mentioned file is not what the user typed, and nor is the host's word after a compaction", () => {
  const parts = [
    "Called the Read tool with the following input: {}",
    "<path>a</path><content>x</content>",
    "explain @a",
  ];
  const mention = { role: "user", content: parts.map((text) => ({ type: "input_text", text })) };
  expect(gather([mention]).user_request).toBe("explain @a");
  const compacted = [
    user("What did we do so far?"),
    assistant("The task."),
    user("Continue if you have next steps, or stop."),
  ];
  expect(gather([...compacted, assistant("On it."), ...toolRound(1)])).toMatchObject({
    user_request: "The task.",
    assistant_progress: "On it.",
  });
});

test("stays small, whatever the size of the history", () => {
  const huge = "😀 word ".repeat(200_000);
  const rounds = Array.from({ length: 9 }, (_, n) => toolRound(n, huge, huge, { huge })).flat();
  const text = JSON.stringify(gather([user(huge), assistant(huge), ...rounds]));
  expect(text.length).toBeLessThan(14_000);
  expect(text).not.toMatch(/\\ud[89a-f]|\ufffd/);
});

test("no part of a secret survives a cut, wherever it falls", async () => {
  const secrets = fc.constantFrom(
    `sk-${"Z".repeat(40)}`,
    `password = "${"Z ".repeat(30)}"`,
    `-----BEGIN RSA PRIVATE KEY-----\n${`${"Z".repeat(64)}\n`.repeat(100)}-----END RSA PRIVATE KEY-----`,
  );
  const padding = fc.oneof(fc.nat(150), fc.nat(9000));
  await fc.assert(
    fc.property(secrets, padding, padding, (secret, before, after) => {
      const kept = redactor.excerpt(`${".".repeat(before)} ${secret} ${".".repeat(after)}`, 200);
      expect(kept).not.toContain("Z");
      expect(kept.length).toBeLessThan(240);
    }),
  );
});

test("a call does not inherit the failure of an earlier one with the same id", () => {
  const { tool_calls } = gather([user("go"), ...toolRound(0, "Exit code 2"), ...toolRound(0, "ok")]);
  expect(tool_calls).toMatchObject([
    { output: "ok", failed: false },
    { output: "Exit code 2", failed: true },
  ]);
});
