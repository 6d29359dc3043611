import { expect, test } from "vitest";
import { rules } from "../../src/classifiers/rules.ts";
import { createMessagesWire } from "../../src/wires/messages/index.ts";
import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { bareRouter } from "../support/bare-router.ts";
import { request, toolRound, user } from "../support/items.ts";

let calls = 0;
const run = (command, output = "ok") => toolRound(calls++, output, "bash", { command });
const fails = () => run("npm test", "1 failed");
const edit = (output) => toolRound(calls++, output, "edit");
const together = (...rounds) => [...rounds.map(([call]) => call), ...rounds.map(([, result]) => result)];
const stuck = () => [fails(), edit(), fails(), edit(), fails()].flat();

async function effortOf(wire, body, options) {
  const { route } = bareRouter({ answer: rules.ask, options: { predict: false, ...options } });
  return (await route(wire.read(Buffer.from(JSON.stringify(body))))).facts.effort;
}

const onGpt = (items, effort, options = { minEffort: "none" }) =>
  effortOf(
    createResponsesWire(),
    request([user("go"), ...items], { model: "gpt-6-sol", reasoning: { effort } }),
    options,
  );

const OWN = "none medium high max";
const ABOVE = "low high xhigh max";

test.each([
  ["a prompt", [], OWN],
  ["a poll", run("sleep 5"), "none low low low"],
  ["bookkeeping", run("ls"), "none low low low"],
  ["an edit", edit(), "none medium medium medium"],
  ["a passing check", run("npm test"), "none medium medium medium"],
  ["a read", run("git diff"), OWN],
  ["bookkeeping beside a read", together(run("ls"), run("cat a")), OWN],
  ["an unknown command", run("./deploy"), OWN],
  ["two failures", [...fails(), ...fails()], OWN],
  ["checks that fail side by side", together(fails(), fails(), fails()), OWN],
  ["checks that keep failing", stuck(), ABOVE],
  ["edits that keep failing", [1, 2, 3].flatMap(() => edit("Could not find oldString")), ABOVE],
  ["a read while stuck", [...stuck(), ...run("cat a")], ABOVE],
  ["a read once the check passes", [...stuck(), ...run("npm test"), ...run("cat a")], OWN],
  ["a failure in the next turn", [...stuck(), user("go on"), ...fails()], OWN],
  ["a read in a turn that asks for thought", [user("Think hard."), ...run("cat a")], ABOVE],
])("%s", async (_, items, expected) => {
  const efforts = await Promise.all(OWN.split(" ").map((own) => onGpt(items, own)));
  expect(efforts.join(" ")).toBe(expected);
});

test.each([
  ["ultrathink", "high"],
  ["Please think really carefully about the lock order", "high"],
  ["think it through first", "high"],
  ["Don't think too hard", "medium"],
  ["no need to think deeply", "medium"],
  ["I think hard links will do", "medium"],
  ["Do you think hard-coding it is fine?", "medium"],
])("%j runs at %s", async (prompt, effort) => expect(await onGpt([user(prompt)], "medium")).toBe(effort));

test.each([
  "commit",
  "Commit and push.",
  "Great, please commit these changes and open a PR to main",
  "Create a pull request",
  "yes, push it",
  "Go ahead and make a commit",
  "Thanks!",
  "thank you very much",
])("%j is a chore, which runs at low to its end", async (prompt) => {
  expect(await onGpt([user(prompt)], "xhigh")).toBe("low");
  expect(await onGpt([user(prompt), ...run("git diff")], "xhigh")).toBe("low");
  expect(await onGpt([user(prompt)], "none")).toBe("none");
});

test.each([
  "Yes",
  "go on",
  "ok",
  "Thanks, go ahead",
  "commit it, then find why the import drops a row",
  "Why did the push fail?",
  "Review the PR",
  "Revert that commit",
  "Make the push work",
  "Looks good, make those changes and open a PR",
  "Thanks! Now make all the changes.",
  "can you make the PR changes",
  "Thanks, create them",
  "Yes, and then commit",
  "commit 然后修复这个错误",
])("%j is no chore", async (prompt) => expect(await onGpt([user(prompt)], "xhigh")).toBe("xhigh"));

test("stays within the bounds", async () => {
  expect(await onGpt(run("ls"), "high", { minEffort: "medium" })).toBe("medium");
  expect(await onGpt(stuck(), "high", { maxEffort: "high" })).toBe("high");
});

test.each([
  ["go on", "medium"],
  ["thanks", "low"],
  ["think harder", "high"],
])("on Claude only the prompt counts: %j runs at %s", async (text, effort) => {
  const messages = [
    { role: "user", content: "go" },
    { role: "assistant", content: [{ type: "tool_use", id: "a", name: "TodoWrite", input: {} }] },
    {
      role: "user",
      content: [
        { type: "tool_result", tool_use_id: "a", content: "ok" },
        { type: "text", text },
      ],
    },
  ];
  expect(await effortOf(createMessagesWire(), { model: "claude-opus-5-6", messages })).toBe(effort);
});
