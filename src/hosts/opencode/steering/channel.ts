import { type Fields, parseFields } from "../../../values.ts";
import { PLUGIN_ID } from "../names.ts";

// How `/jev` travels between the terminal UI and the server, which run apart.

const object = { type: "object" } as const;
const text = { type: "string" } as const;

/** OpenCode 2. It also carries notices, since the server cannot show a toast. */
export const RPC = {
  id: PLUGIN_ID,
  methods: {
    steer: {
      input: { type: "object", properties: { session: text, text }, required: ["text"] },
      output: object,
    },
    waiting: { input: object, output: object },
  },
  events: {
    notice: {
      schema: { type: "object", properties: { level: text, message: text }, required: ["level", "message"] },
    },
    taken: { schema: object },
  },
} as const;

/** `steer` goes to the server. `waiting` tells the terminal UI what is set for the next new session. */
type Topic = "steer" | "waiting";

/** OpenCode 1 has no such calls, but passes the name of any UI command to both sides, and ignores unknown ones. */
export function toCommandName(topic: Topic, payload: object): string {
  return `${PLUGIN_ID}.${topic} ${JSON.stringify(payload)}`;
}

export function fromCommandName(topic: Topic, name: string): Fields | undefined {
  const prefix = `${PLUGIN_ID}.${topic} `;
  return name.startsWith(prefix) ? parseFields(name.slice(prefix.length)) : undefined;
}
