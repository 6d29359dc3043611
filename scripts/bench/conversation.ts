import { createHash } from "node:crypto";

export const SIZES = { "50 KB": 50e3, "500 KB": 500e3, "2 MB": 2e6, "8 MB": 8e6 };

const WORDS = "const return await import export value error result index length string options request".split(
  " ",
);

/** A repeatable stream of numbers in [0, 1). */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

/** How each wire spells a request: what precedes its history, what follows it, its opening and a tool round. */
const FORMS = {
  responses: {
    head: '"model":"gpt-6-astra","input"',
    settings: (tools) => ({ store: false, tools: tools.map((each) => ({ type: "function", ...each })) }),
    opening: (rules, text) => [
      { role: "developer", content: rules },
      { role: "user", content: [{ type: "input_text", text }] },
    ],
    round: ({ id, thought, args, output }) => [
      { type: "reasoning", encrypted_content: thought, summary: [] },
      { type: "function_call", call_id: id, name: "read", arguments: JSON.stringify(args) },
      { type: "function_call_output", call_id: id, output },
    ],
  },
  messages: {
    head: '"model":"claude-opus-5-5","messages"',
    settings: (tools, system) => ({
      system,
      thinking: { type: "adaptive" },
      tools: tools.map(({ parameters, ...each }) => ({ ...each, input_schema: parameters })),
    }),
    opening: (_, text) => [{ role: "user", content: text }],
    round: ({ id, thought, args, output }) => [
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "", signature: thought },
          { type: "tool_use", id, name: "read", input: args },
        ],
      },
      {
        role: "user",
        content: [
          { type: "tool_result", tool_use_id: id, content: output },
          // Without new input we would not ask the classifier, which the baseline always does.
          { type: "text", text: "Go on." },
        ],
      },
    ],
  },
  "chat/completions": {
    head: '"model":"openai/gpt-6-astra","messages"',
    settings: (tools) => ({ tools: tools.map((each) => ({ type: "function", function: each })) }),
    opening: (rules, text) => [
      { role: "system", content: rules },
      { role: "user", content: text },
    ],
    round: ({ id, thought, args, output }) => [
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id, type: "function", function: { name: "read", arguments: JSON.stringify(args) } }],
        reasoning_details: [{ type: "reasoning.encrypted", data: thought }],
      },
      { role: "tool", tool_call_id: id, content: output },
    ],
  },
};

/** A coding agent's history of about `bytes`, which grows by one tool round at each call of `grow`. */
export function conversation(bytes, seed, outputBytes = 3000, wire = "responses") {
  const form = FORMS[wire];
  const random = seeded(seed);
  const word = () => WORDS[Math.floor(random() * WORDS.length)];
  const code = (length) => {
    let text = "";
    while (text.length < length) {
      text +=
        random() < 0.3
          ? `  ${word()}("${word()} → ${word()}");\n`
          : `  ${word()} = ${word()}.${word()}[${text.length}];\n`;
    }
    return text;
  };
  const sealed = (length) =>
    createHash("shake256", { outputLength: length }).update(`${random()}`).digest("base64");

  const parameters = {
    type: "object",
    properties: Object.fromEntries(WORDS.map((name) => [name, { type: "string" }])),
  };
  const tools = WORDS.map((name) => ({ name, description: code(900), parameters }));
  const rules = code(9000);
  const input = form.opening(rules, `Fix the failing test in module ${seed}.`);
  const texts = input.map((item) => JSON.stringify(item));
  const tail = JSON.stringify({ ...form.settings(tools, rules), stream: true }).slice(1);
  let size = tail.length + texts.join().length;

  function grow() {
    const round = form.round({
      id: `call_${input.length}`,
      thought: sealed(Math.ceil(outputBytes / 4)),
      args: { filePath: `src/${word()}.ts` },
      output: code(2 * outputBytes * random()),
    });
    for (const item of round) {
      input.push(item);
      texts.push(JSON.stringify(item));
      size += texts.at(-1).length;
    }
  }
  while (size < bytes) grow();
  return { wire, input, grow, text: () => `{${form.head}:[${texts}],${tail}` };
}
