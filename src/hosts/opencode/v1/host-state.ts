import type { Fields } from "../../../values.ts";

/** What the host has told the plugin's hooks. */
export interface HostState {
  /** The user's own `provider["jev-router"]` block. */
  routerBlock: Fields;
  /** The user's `provider.openai` block. */
  openai: Fields;
  /** What `opencode auth login` stored for OpenAI. */
  openaiLogin: Fields;
  /** The configuration's provider blocks, as they are now. */
  providers(): Fields;
  /** Another copy of the plugin has taken over. */
  retired?: boolean;
  /** The key that `opencode auth login` stored for our provider. */
  storedKey(): Promise<string | undefined>;
}
