import { createResponsesWire } from "../../src/wires/responses/index.ts";
import { assistant, toolRound, user } from "../../test/support/items.ts";

/** The recording keeps an output's length and none of its text. */
const filled = (head, { chars }, tail = "") =>
  head + "x".repeat(Math.max(0, chars - head.length - tail.length)) + tail;

const functionRound = (id, call, output) => {
  const [asked, answered] = toolRound(id, output, call.name);
  return [{ ...asked, arguments: call.arguments }, answered];
};

const customRound = (id, call, output) => [
  { type: "custom_tool_call", call_id: `call_${id}`, name: call.name, input: call.arguments },
  { type: "custom_tool_call_output", call_id: `call_${id}`, output },
];

const errorOf = (call) => (call.error ? "Error: " : "");

/** How each host puts a tool call and its result on the Responses wire, which all three use for GPT models. */
const HOSTS = {
  // The exit code is not in the output. The plugin learns it from a hook.
  opencode: (id, call) => functionRound(id, call, filled(errorOf(call), call)),
  codex(id, call) {
    if (call.name === "exec") {
      const result = call.exit === null ? "" : `{"exit_code":${call.exit},"output":"`;
      return customRound(
        id,
        call,
        filled(`Script ${call.error ? "failed" : "completed"}\nOutput:\n${result}`, call),
      );
    }
    const head = call.exit === null ? errorOf(call) : `Process exited with code ${call.exit}\nOutput:\n`;
    return (call.name === "apply_patch" ? customRound : functionRound)(id, call, filled(head, call));
  },
  pi: (id, call) =>
    functionRound(
      id,
      call,
      call.exit ? filled("", call, `\n\nCommand exited with code ${call.exit}`) : filled(errorOf(call), call),
    ),
};

/**
 * Sends recorded conversations to `route`, one request for each step, and yields each step with the `facts`
 * that the log would get. Without `ownEffort`, a conversation has the first effort that was recorded for it,
 * or else the model's default. `before` is called with a step just ahead of its request.
 */
export async function replay(conversations, route, ownEffort, before = () => {}) {
  const wire = createResponsesWire();
  const replayed = [];
  for (const [number, { host, steps }] of conversations.entries()) {
    if (!Object.hasOwn(HOSTS, host))
      throw new Error(`Unknown host "${host}". Known: ${Object.keys(HOSTS).join(", ")}.`);
    const exits = new Map();
    const toolFailed = host === "opencode" ? (id) => exits.get(id) : undefined;
    const input = [];
    const add = (...items) =>
      input.push(
        ...items.map((item) => Buffer.from(`${input.length > 0 ? "," : ""}${JSON.stringify(item)}`)),
      );
    const effort = ownEffort ?? steps.find((step) => step.effort)?.effort;
    const head = Buffer.from(`{"model":"gpt-6-astra","reasoning":${JSON.stringify({ effort })},"input":[`);

    for (const [index, step] of steps.entries()) {
      if (step.prompt || index === 0) add(user(`Prompt ${number}.${index}`));
      before(step);
      const body = Buffer.concat([head, ...input, Buffer.from("]}")]);
      const { facts } = await route(wire.read(body), { conversationId: `${number}`, toolFailed });
      replayed.push({ ...step, host, facts });
      // A reply takes longer than the classifier, so a background verdict is in before the next step.
      await new Promise(setImmediate);

      const rounds = step.calls.map((call, n) => {
        const id = `${number}_${index}_${n}`;
        if (call.exit !== null) exits.set(`call_${id}`, call.exit !== 0);
        return HOSTS[host](id, call);
      });
      if (rounds.length === 0) add(assistant("Done."));
      add(...rounds.map(([call]) => call), ...rounds.map(([, result]) => result));
    }
  }
  return replayed;
}
