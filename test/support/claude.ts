import { scripted } from "../fakes/script.ts";
import { rig } from "./rig.ts";

export const statement = (effort) => ({ role: "system", content: [], output_config: { effort } });
export const BASE = {
  model: "claude-opus-5-6",
  system: "Be careful. ".repeat(400),
  tools: [{ name: "read" }],
  thinking: { type: "adaptive" },
};

/** A client that keeps what Claude answers, thinking and all, and answers each tool call. */
export function client(r, always = {}) {
  const own = {
    messages: [],
    async step(added, rest, call) {
      own.messages = [...own.messages, ...added];
      const sent = await r.send({ ...BASE, messages: own.messages, ...rest }, { ...always, ...call });
      if (sent.status === 200) own.reply = { role: "assistant", content: JSON.parse(sent.text).content };
      return sent;
    },
    say: (text, extra = [], rest = {}, call = {}) =>
      own.step([...own.closing(), { role: "user", content: text }, ...extra], rest, call),
    result: (rest) => own.step(own.closing(), rest),
    closing() {
      const call = own.reply?.content.at(-1);
      const result = call?.id
        ? [{ role: "user", content: [{ type: "tool_result", tool_use_id: call.id, content: "ok" }] }]
        : [];
      return own.reply ? [own.reply, ...result] : [];
    },
  };
  return own;
}

export async function claude(options) {
  const r = await rig(options, "messages");
  r.upstream.model = scripted({ look: [{ tool: "read", args: {} }] });
  r.jev.choose = (state) => /low|medium|xhigh|max/.exec(state.user_request)?.[0] ?? "high";
  return { ...r, user: client(r) };
}
