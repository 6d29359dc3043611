import { scripted } from "../fakes/script.ts";
import { BASE } from "./claude.ts";
import { developer } from "./items.ts";
import { rig } from "./rig.ts";

/** How a client spells its conversation on each wire. */
export const SPELLINGS = {
  responses: {
    body: (history) => ({
      model: "gpt-6-astra",
      tools: [{ type: "function", name: "read" }],
      input: [developer, ...history],
    }),
    effort: (effort) => ({ reasoning: { effort } }),
    replyIn: ({ output }) => output,
    resultsFor: (last) =>
      last.call_id ? [{ type: "function_call_output", call_id: last.call_id, output: "ok" }] : [],
  },
  messages: {
    body: (messages) => ({ ...BASE, messages }),
    effort: (effort) => ({ output_config: { effort } }),
    replyIn: ({ content }) => content && [{ role: "assistant", content }],
    resultsFor({ content }) {
      const { id } = content.at(-1);
      return id ? [{ role: "user", content: [{ type: "tool_result", tool_use_id: id, content: "ok" }] }] : [];
    },
  },
  "chat/completions": {
    body: (messages) => ({
      model: "openai/gpt-6-astra",
      tools: [{ type: "function", function: { name: "read" } }],
      messages,
    }),
    effort: (effort) => ({ reasoning: { effort } }),
    replyIn: ({ choices }) => choices && [choices[0].message],
    resultsFor: ({ tool_calls = [] }) =>
      tool_calls.map(({ id }) => ({ role: "tool", tool_call_id: id, content: "ok" })),
  },
};

/** The makers' own wires. */
export const WIRES = ["responses", "messages"];

export const lookOnce = () => scripted({ look: [{ tool: "read", args: {} }] });

/** A classifier that answers the effort which the prompt names, and low after a tool result. */
export const byName = (state, labels) => {
  const named = state.new_user_message ? /low|medium|xhigh|max/.exec(state.user_request)?.[0] : "low";
  return labels.includes(named) ? named : labels.includes("high") ? "high" : labels[0];
};

/** A client that keeps each reply. `post` sends a body, and `always` goes with each request. */
export function chat(wire, post, always = {}) {
  const spelling = SPELLINGS[wire];
  const client = {
    history: [],
    reply: [],
    /** Sends the history as it is. */
    async resend({ body, effort = always.effort, ...call } = {}) {
      const rest = { ...(effort && spelling.effort(effort)), ...body };
      const result = await post({ ...spelling.body(client.history), ...rest }, { ...always, ...call });
      const reply =
        result.status === 200 && result.text.startsWith("{") && spelling.replyIn(JSON.parse(result.text));
      client.reply = reply || [];
      return { ...result, answered: Boolean(reply) };
    },
    /** Adds the last reply and its tool's result, then any prompt. */
    say(text, options) {
      const results = client.reply.length > 0 ? spelling.resultsFor(client.reply.at(-1)) : [];
      const prompt = text ? [{ role: "user", content: text }] : [];
      client.history = [...client.history, ...client.reply, ...results, ...prompt];
      return client.resend(options);
    },
    callsTool: () => client.reply.length > 0 && spelling.resultsFor(client.reply.at(-1)).length > 0,
  };
  return client;
}

/** A rig on `wire`, with a way to start conversations. */
export async function withUsers(wire, options) {
  const r = await rig({ predict: false, ...options }, wire);
  r.upstream.model = lookOnce();
  r.jev.choose = byName;
  return { ...r, user: (always) => chat(wire, r.send, always) };
}
