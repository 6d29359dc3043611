import type { ModelFamily } from "./families.ts";

/**
 * What one of OpenCode's provider packages puts on the wire. A provider's name says nothing about that: Zen,
 * Azure and a user's own gateway all use the packages below. To route another, add its row.
 */
export type PackageWire =
  /** It speaks a wire on which these families take updates. */
  | { readonly families: readonly ModelFamily["name"][] }
  /** It does not. `speaks` completes "it is reached through …". */
  | { readonly speaks: string };

const GPT: PackageWire = { families: ["gpt"] };
const CLAUDE: PackageWire = { families: ["claude"] };
const BOTH: PackageWire = { families: ["gpt", "claude"] };
const CONVERSE: PackageWire = { speaks: "Bedrock's Converse API" };
const BEDROCK_RESPONSES: PackageWire = { speaks: "Bedrock's Responses endpoint" };
const CHAT: PackageWire = { speaks: "the Chat Completions API" };

const OPENCODE_1: Readonly<Record<string, PackageWire>> = {
  "@ai-sdk/openai": GPT,
  "@ai-sdk/azure": GPT,
  "@ai-sdk/github-copilot": GPT,
  "@ai-sdk/anthropic": CLAUDE,
  "@ai-sdk/google-vertex/anthropic": CLAUDE,
  "@openrouter/ai-sdk-provider": BOTH,
  "@ai-sdk/amazon-bedrock": CONVERSE,
  "@ai-sdk/amazon-bedrock/mantle": BEDROCK_RESPONSES,
  "@ai-sdk/gateway": { speaks: "Vercel's own API" },
  "@ai-sdk/openai-compatible": CHAT,
};

/** Each name follows `@opencode/ai/providers/`. OpenCode 2 also runs the packages above, after `aisdk:`. */
const OPENCODE_2: Readonly<Record<string, PackageWire>> = {
  openai: GPT,
  "openai/responses": GPT,
  azure: GPT,
  "azure/responses": GPT,
  "openai-compatible/responses": GPT,
  anthropic: CLAUDE,
  "anthropic-compatible": CLAUDE,
  "google-vertex/messages": CLAUDE,
  "amazon-bedrock/mantle/messages": CLAUDE,
  openrouter: BOTH,
  "vercel-ai-gateway": BOTH,
  "amazon-bedrock": CONVERSE,
  "amazon-bedrock/mantle/responses": BEDROCK_RESPONSES,
  "openai-compatible": CHAT,
  "openai/chat": CHAT,
  "azure/chat": CHAT,
};

const PACKAGES: ReadonlyMap<string, PackageWire> = new Map([
  ...Object.entries(OPENCODE_1),
  ...Object.entries(OPENCODE_2).map(([name, wire]) => [`@opencode/ai/providers/${name}`, wire] as const),
]);

export function wireOfPackage(name: string): PackageWire {
  return PACKAGES.get(name.replace(/^aisdk:/, "")) ?? { speaks: `the package ${name}` };
}
