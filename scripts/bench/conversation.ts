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

/** A coding agent's history of about `bytes`, which grows by one tool round at each call of `grow`. */
export function conversation(bytes, seed, outputBytes = 3000) {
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
  const tools = WORDS.map((name) => ({ type: "function", name, description: code(900), parameters }));
  const input = [
    { role: "developer", content: code(9000) },
    { role: "user", content: [{ type: "input_text", text: `Fix the failing test in module ${seed}.` }] },
  ];
  const texts = input.map((item) => JSON.stringify(item));
  const tail = JSON.stringify({ store: false, tools, stream: true }).slice(1);
  let size = tail.length + texts.join().length;

  function grow() {
    const call_id = `call_${input.length}`;
    const round = [
      { type: "reasoning", encrypted_content: sealed(Math.ceil(outputBytes / 4)), summary: [] },
      {
        type: "function_call",
        call_id,
        name: "read",
        arguments: JSON.stringify({ filePath: `src/${word()}.ts` }),
      },
      { type: "function_call_output", call_id, output: code(2 * outputBytes * random()) },
    ];
    for (const item of round) {
      input.push(item);
      texts.push(JSON.stringify(item));
      size += texts.at(-1).length;
    }
  }
  while (size < bytes) grow();
  return { input, grow, text: () => `{"model":"gpt-6-astra","input":[${texts}],${tail}` };
}
