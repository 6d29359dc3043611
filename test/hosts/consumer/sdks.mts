// A user's program, which the tests compile strictly and run. Each SDK takes two turns with one tool.
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import * as agents from "@openai/agents";
import * as ai from "ai";
import OpenAI from "openai";
import { createRouterFetch } from "opencode-jev-router/fetch";
import * as z from "zod";

const fetch = createRouterFetch();
const PROMPTS = ["list files", "list files again"];
const MODEL = "gpt-6-astra";
const INSTRUCTIONS = "Be careful. ".repeat(400);
const TOOL = { name: "list_files", description: "Lists files." };
const listFiles = async () => "a.txt";

const SDKS: Record<string, () => Promise<void>> = {
  async openai() {
    const client = new OpenAI({ fetch });
    const tools = [{ type: "function" as const, ...TOOL, parameters: {}, strict: false }];
    const input: OpenAI.Responses.ResponseInput = [];
    for (const content of PROMPTS) {
      input.push({ role: "user", content });
      while (true) {
        const stream = client.responses.stream({ model: MODEL, instructions: INSTRUCTIONS, tools, input });
        const { output } = await stream.finalResponse();
        input.push(...(output as OpenAI.Responses.ResponseInput));
        const call = output.find((item) => item.type === "function_call");
        if (!call) break;
        input.push({ type: "function_call_output", call_id: call.call_id, output: await listFiles() });
      }
    }
  },

  async "@anthropic-ai/sdk"() {
    const client = new Anthropic({ fetch });
    const messages: Anthropic.MessageParam[] = [];
    for (const prompt of PROMPTS) {
      messages.push({ role: "user", content: prompt });
      while (true) {
        const { content } = await client.messages.create({
          model: "claude-opus-5-6",
          max_tokens: 1000,
          thinking: { type: "adaptive" },
          system: INSTRUCTIONS,
          tools: [{ ...TOOL, input_schema: { type: "object" } }],
          messages,
        });
        messages.push({ role: "assistant", content });
        const call = content.find((block) => block.type === "tool_use");
        if (!call) break;
        const result = { type: "tool_result" as const, tool_use_id: call.id, content: await listFiles() };
        messages.push({ role: "user", content: [result] });
      }
    }
  },

  async ai() {
    const messages: ai.ModelMessage[] = [];
    for (const content of PROMPTS) {
      messages.push({ role: "user", content });
      const { responseMessages } = await ai.generateText({
        model: createOpenAI({ fetch })(MODEL),
        instructions: INSTRUCTIONS,
        tools: { [TOOL.name]: ai.tool({ inputSchema: z.object({}), execute: listFiles }) },
        stopWhen: ai.stepCountIs(5),
        messages,
      });
      messages.push(...responseMessages);
    }
  },

  async "@openai/agents"() {
    agents.setTracingDisabled(true);
    agents.setDefaultOpenAIClient(new OpenAI({ fetch }));
    const tools = [agents.tool({ ...TOOL, parameters: z.object({}), execute: listFiles })];
    const agent = new agents.Agent({ name: "Lister", model: MODEL, instructions: INSTRUCTIONS, tools });
    let history: agents.AgentInputItem[] = [];
    for (const prompt of PROMPTS) ({ history } = await agents.run(agent, [...history, agents.user(prompt)]));
  },
};

await SDKS[process.argv[2] ?? ""]?.();
