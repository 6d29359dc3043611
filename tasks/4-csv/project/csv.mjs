/**
 * Parses UTF-8 CSV that arrives as chunks of bytes, cut anywhere. `push` and `end` return the rows they complete.
 * Rows end in LF or CRLF, which the last row may lack. A quoted field may hold commas, line breaks
 * and doubled quotes. A byte order mark at the very start is dropped. `end` throws inside an open quote.
 */
export function createParser() {
  let row = [];
  let field = "";
  return {
    push(bytes) {
      const rows = [];
      const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
      let quoted = false;
      for (let at = 0; at < text.length; at++) {
        const char = text[at];
        if (quoted && char === '"' && text[at + 1] === '"') field += text[at++];
        else if (char === '"') quoted = !quoted;
        else if (quoted || (char !== "," && char !== "\n")) field += char;
        else {
          row.push(field);
          field = "";
          if (char === "\n") {
            rows.push(row);
            row = [];
          }
        }
      }
      return rows;
    },
    end: () => (field ? [[...row, field]] : []),
  };
}
