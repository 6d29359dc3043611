import { expect, test } from "vitest";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { createGather } from "../../src/routing/evidence/gather-evidence.ts";
import { createSummarise } from "../../src/routing/evidence/summarise-step.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { assistant, developer, request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const redactor = createRedactor();
function gather(input, toolFailed, sendToolOutput) {
  const conversation = createResponsesWire().read(Buffer.from(JSON.stringify(request(input))));
  return createGather(redactor, sendToolOutput)(conversation, createSummarise()(conversation, toolFailed));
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
  expect(evidence.tool_calls[0]).toEqual({
    name: "bash",
    arguments: '{"command":"ls"}',
    failed: false,
    latest: true,
    output_chars: 7,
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
  const huge = "😀 is xq9z ".repeat(200_000);
  const rounds = Array.from({ length: 9 }, (_, n) => toolRound(n, huge, huge, { huge })).flat();
  const text = JSON.stringify(gather([user(huge), assistant(huge), ...rounds], undefined, "all"));
  expect(text.length).toBeLessThan(14_000);
  expect(text).not.toMatch(/\\ud[89a-f]|\ufffd/);
});

test.each([
  [{}, ["Error: second", undefined, undefined]],
  [{ sendToolOutput: "all" }, ["Error: second", "the file's text", "Error: first"]],
])("with the options %j, the classifier gets these outputs: %j", async (options, outputs) => {
  const { send, jev } = await rig(options);
  const [read, text] = toolRound(2, "the file's text", "read");
  const [run, error] = toolRound(3, "Error: second");
  await send(request([user("go"), ...toolRound(1, "Error: first"), read, run, text, error]));
  expect(jev.calls[0].state.tool_calls.map((call) => call.output)).toEqual(outputs);
});

test("of a result whose call only the upstream holds, the length is sent, and the text if it failed", () => {
  const { tool_calls } = gather([toolRound(1, "the file's text")[1], toolRound(2, "Error: no")[1]]);
  expect(tool_calls).toEqual([
    { name: "", arguments: "", failed: true, latest: true, output_chars: 9, output: "Error: no" },
    { name: "", arguments: "", failed: false, latest: true, output_chars: 15 },
  ]);
});

const PATCH = "*** Begin Patch\n*** Update File: src/app.ts\n@@\n-old text\n+new text\n*** End Patch";

test.each([
  ["edit", { filePath: "src/app.ts", oldString: "old text", newString: "new text" }, "src/app.ts"],
  ["Write", { content: '{"path":"new text"}', file_path: "src/app.ts" }, "src/app.ts"],
  ["mcp__files__edit_file", { path: "src/app.ts", edits: [{ newText: "new text" }] }, "src/app.ts"],
  ["apply_patch", { patchText: PATCH }, "src/app.ts"],
  ["exec", { code: `await tools.apply_patch(${JSON.stringify(PATCH)})` }, "src/app.ts"],
  ["shell", { command: ["apply_patch", PATCH] }, "apply_patch; src/app.ts"],
  ["bash", { command: "cat > app.ts <<'EOF'\nnew text\nEOF\nnpm test" }, "cat app.ts; npm test"],
  ["bash", { command: "echo new text | sudo tee app.ts" }, "echo; tee app.ts"],
  ["bash", { command: "sed -i 's/old/new/' app.ts" }, "sed app.ts"],
  ["write_stdin", { chars: "new text\n" }, ""],
  ["bash", { command: "npm test > out.log" }, '{"command":"npm test > out.log"}'],
])("%s with %j is sent as %j, with no text that it writes", (name, args, sent) => {
  expect(gather([user("go"), ...toolRound(1, "ok", name, args)]).tool_calls[0].arguments).toBe(sent);
});

test("a call does not inherit the failure of an earlier one with the same id", () => {
  const { tool_calls } = gather([user("go"), ...toolRound(0, "Exit code 2"), ...toolRound(0, "ok")]);
  expect(tool_calls).toMatchObject([
    { output_chars: 2, failed: false },
    { output_chars: 11, failed: true },
  ]);
});
