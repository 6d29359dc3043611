/**
 * A model that plays back what each prompt was scripted to do: one move per step, then "Done.".
 * A move is `{ text }`, `{ tool, args }`, `{ tool, input }` for a free-form tool, or a function of the request.
 */
export function scripted(plays = {}) {
  return (request) => {
    const { turns, tools } = request;
    if (tools.length === 0) return { text: "A summary." };
    if (asksForSummary(turns.at(-1)?.prompt)) return { text: "## Objective\n- A summary." };
    const start = turns.findLastIndex((turn) => turn.prompt !== undefined && playFor(turn.prompt));
    const after = turns.slice(start + 1);
    const finished = start === -1 || after.some((turn) => turn.answer === "Done.");
    const move = finished
      ? undefined
      : playFor(turns[start].prompt)[after.filter((turn) => turn.call).length];
    return (typeof move === "function" ? move(request) : move) ?? { text: "Done." };
  };

  function playFor(prompt) {
    return Object.entries(plays).find(([cue]) => prompt.includes(cue))?.[1];
  }
}

/** Runs a command with whichever shell tool the host offers. */
export const shell =
  (command) =>
  ({ tools }) => {
    if (tools.includes("exec")) {
      return {
        tool: "exec",
        input: `text(await tools.exec_command({cmd:${JSON.stringify(command)},login:false}))`,
      };
    }
    return {
      tool: tools.find((name) => /^(?:bash|shell)$/i.test(name)),
      args: { command, description: "Run" },
    };
  };

export const textOf = (content) =>
  typeof content === "string" ? content : (content ?? []).map((part) => part.text ?? "").join("\n");

/** OpenCode 2 and Claude Code offer their tools even then, and the former wants its own headings in the answer. */
export const asksForSummary = (prompt) =>
  /You MUST summarize the conversation|CRITICAL: Respond with TEXT ONLY/.test(prompt ?? "");
