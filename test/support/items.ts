export const developer = { role: "developer", content: "Be careful. ".repeat(400) };
export const user = (text) => ({ role: "user", content: [{ type: "input_text", text }] });
export const assistant = (text) => ({ role: "assistant", content: [{ type: "output_text", text }] });
export const update = (effort) => ({ type: "configuration_update", reasoning: { effort } });

export const toolRound = (id, output = "ok", name = "bash", args = { command: "ls" }) => [
  { type: "function_call", call_id: `call_${id}`, name, arguments: JSON.stringify(args) },
  { type: "function_call_output", call_id: `call_${id}`, output },
];

export const request = (input, rest = {}) => ({ model: "gpt-6-astra", input, ...rest });

/** One word an item, for comparing layouts. An update shows as its effort. */
export const layout = (items) =>
  items
    .map(
      (item) =>
        (item.reasoning ?? item.output_config)?.effort ??
        item.role ??
        item.type.replace(/^function_(call_)?/, ""),
    )
    .join(" ");
