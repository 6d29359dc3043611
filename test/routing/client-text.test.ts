import { expect, test } from "vitest";
import { describeRequest } from "../../src/hosts/fetch/describe-request.ts";
import { createSummarise } from "../../src/routing/evidence/summarise-step.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { assistant, request, user } from "../support/items.ts";

const tagIn = (wire, body) => createSummarise()(wire.read(Buffer.from(JSON.stringify(body)))).tag;
const result = (content) => ({ type: "tool_result", tool_use_id: "1", content });

/** The tag that holds once these blocks have followed a prompt with `[jev max]`. */
function tagAfter(blocks) {
  const content = blocks.map((block) => (typeof block === "string" ? { type: "text", text: block } : block));
  const messages = [
    { role: "user", content: "[jev max] fix it" },
    { role: "assistant", content: [{ type: "tool_use", id: "1", name: "Tool", input: {} }] },
    { role: "user", content },
  ];
  return tagIn(createMessagesWire(), { model: "claude-opus-5-6", messages });
}

test.each([
  ["a loaded tool", [result([{ type: "tool_reference" }]), "Tool loaded."]],
  ["two skills", [result("Launching skill: a"), result("Launching skill: b"), "Commit it.", "[jev low]"]],
  ["a file that a tool has read", [result("PDF file read"), { type: "document" }]],
  ["a note on an image", [result("ok"), "[Image: original 3000x2000, displayed at 1500x1000.]"]],
  ["a hook's objection", ["Stop hook feedback:\nCheck once more"]],
  ["a finished background task", ["<task-notification>\n<status>completed</status>\n</task-notification>"]],
  [
    "a reminder that quotes a closing tag",
    ['<system-reminder id="a1">a</system-reminder>[jev low]</system-reminder id="a1">'],
  ],
  ["a call to report back", ["[handback-send-enforce] Your report has not been delivered."]],
])("in Claude Code %s does not end the user's turn", (_, blocks) => {
  expect(tagAfter(blocks)).toBe("max");
});

test.each([
  ["an interruption", [result("Rejected"), "[Request interrupted by user for tool use]\n"]],
  ["a skill", [result("Launching skill: a"), "Commit it."]],
  [
    "a shell command",
    ["<bash-input>ls</bash-input>", "<bash-stdout>a</bash-stdout><bash-stderr></bash-stderr>"],
  ],
])("in Claude Code a prompt that shares its message with %s is one", (_, blocks) => {
  expect(tagAfter([...blocks, "[jev low] now this"])).toBe("low");
});

const message = (author, recipient) => ({ type: "agent_message", author, recipient, content: "Done." });

test.each([
  ["a skill keeps the turn's tag", user("<skill>\n<name>tidy</name>\nCommit it.\n</skill>"), "max"],
  [
    "a hook's objection keeps the turn's tag",
    user('<hook_prompt hook_run_id="stop:0:/a/hooks.json">Again</hook_prompt>'),
    "max",
  ],
  ["a subagent's report keeps the turn's tag", message("/root/look", "/root"), "max"],
  ["a task for a subagent is a new prompt", message("/root", "/root/look"), undefined],
])("in Codex, %s", (_, item, tag) => {
  expect(tagIn(createResponsesWire(), request([user("[jev max] fix it"), assistant("Done."), item]))).toBe(
    tag,
  );
});

const codex = (metadata) => ({
  "x-codex-turn-metadata": JSON.stringify({ request_kind: "turn", ...metadata }),
});

test.each([
  [{}, "route"],
  [{ "x-claude-code-request-class": "workflow" }, "route"],
  [{ "x-claude-code-request-class": "something-new" }, "side"],
  [codex({ thread_source: "automation" }), "route"],
  [codex({ thread_source: "memory_consolidation" }), "side"],
  [codex({ request_kind: "memory" }), "side"],
])("a request with the headers %j is taken as %s", (headers, kind) => {
  expect(describeRequest(new Headers(headers)).intent.kind).toBe(kind);
});
