import { createElement, insert, setProp } from "@opentui/solid";

/** One line that follows `content`. No JSX, because the hosts do not compile it in an installed package. */
export function liveText(content: () => string, colour: unknown): unknown {
  const node = createElement("text");
  setProp(node, "fg", colour);
  // In a narrow terminal it is cut short well before the host's own words are.
  setProp(node, "flexShrink", 1000);
  setProp(node, "wrapMode", "none");
  insert(node, content);
  return node;
}
