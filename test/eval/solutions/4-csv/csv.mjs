export function createParser() {
  const decoder = new TextDecoder();
  const row = [];
  let field = "";
  let quoted = false;
  let last = "\n";
  return {
    push(bytes) {
      const rows = [];
      for (const char of decoder.decode(bytes, { stream: true })) {
        if (char === '"') {
          if (!quoted && last === '"') field += char;
          quoted = !quoted;
        } else if (quoted || (char !== "," && char !== "\n")) field += char;
        else {
          row.push(char === "\n" && last === "\r" ? field.slice(0, -1) : field);
          field = "";
          if (char === "\n") rows.push(row.splice(0));
        }
        last = char;
      }
      return rows;
    },
    end() {
      if (quoted) throw new SyntaxError("A quote is open.");
      return last === "\n" ? [] : [[...row, field]];
    },
  };
}
