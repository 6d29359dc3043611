/** The events in which the Responses API streams a finished response. */
export function* responseEvents(response) {
  const started = { ...response, status: "in_progress", output: [], usage: null };
  yield { type: "response.created", response: started };
  for (const [output_index, item] of response.output.entries()) {
    const at = { output_index, item_id: item.id };
    const added = (empty) => ({
      type: "response.output_item.added",
      output_index,
      item: { ...item, ...empty },
    });
    if (item.type === "message") {
      const [part] = item.content;
      yield added({ content: [] });
      yield { type: "response.content_part.added", ...at, content_index: 0, part: { ...part, text: "" } };
      yield { type: "response.output_text.delta", ...at, content_index: 0, delta: part.text };
      yield { type: "response.output_text.done", ...at, content_index: 0, text: part.text };
    } else if (item.type === "reasoning") {
      yield added({ summary: [] });
      for (const [summary_index, part] of item.summary.entries()) {
        yield {
          type: "response.reasoning_summary_part.added",
          ...at,
          summary_index,
          part: { ...part, text: "" },
        };
        yield { type: "response.reasoning_summary_text.delta", ...at, summary_index, delta: part.text };
        yield { type: "response.reasoning_summary_part.done", ...at, summary_index, part };
      }
    } else if (item.type === "function_call") {
      yield added({ arguments: "" });
      yield { type: "response.function_call_arguments.delta", ...at, delta: item.arguments };
      yield { type: "response.function_call_arguments.done", ...at, arguments: item.arguments };
    } else yield added({});
    yield { type: "response.output_item.done", output_index, item };
  }
  yield { type: "response.completed", response };
}
