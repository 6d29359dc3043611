import { PLUGIN_ID } from "./names.ts";

/** Carries notices from the server, which cannot show a toast, to the terminal UI. */
export const NOTICE_RPC = {
  id: PLUGIN_ID,
  methods: {},
  events: {
    notice: {
      schema: {
        type: "object",
        properties: { level: { type: "string" }, message: { type: "string" } },
        required: ["level", "message"],
      },
    },
  },
} as const;
