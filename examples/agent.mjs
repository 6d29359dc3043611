// A small agent on the `openai` package, with the effort of each model call chosen by the router.
//
//   npm install openai <this package's tarball or git URL>
//   OPENAI_API_KEY=… node agent.mjs "What is in this folder?" "Which file would you read first?"
//
// Expect 0 cached tokens at first: a history under 1,024 tokens is not cached.
import { readdir } from "node:fs/promises";
import OpenAI from "openai";
import { createRouterFetch } from "opencode-jev-router/fetch";

const routerFetch = createRouterFetch({
  onDecision: ({ effort, source, input_tokens, cached_input_tokens }) =>
    console.error(`effort ${effort} (${source}), ${cached_input_tokens} of ${input_tokens} tokens cached`),
});
const client = new OpenAI({ fetch: routerFetch });

const tools = [
  {
    type: "function",
    name: "list_files",
    description: "Lists the files in the working folder.",
    parameters: { type: "object", properties: {}, additionalProperties: false },
    strict: true,
  },
];

// The history holds only what the program put there. The router adds its effort updates on the way out.
const input = [];

async function answer(prompt) {
  input.push({ role: "user", content: prompt });
  while (true) {
    const response = await client.responses.create({ model: "gpt-6-astra", tools, input });
    input.push(...response.output);
    const calls = response.output.filter((item) => item.type === "function_call");
    if (calls.length === 0) return response.output_text;
    for (const { call_id } of calls)
      input.push({ type: "function_call_output", call_id, output: (await readdir(".")).join("\n") });
  }
}

for (const prompt of process.argv.slice(2)) console.log(await answer(prompt));
await routerFetch.close();
