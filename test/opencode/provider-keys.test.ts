import { expect, test } from "vitest";
import { keysIn } from "../../src/hosts/opencode/config/provider-keys.ts";

test.each([
  [{ options: { apiKey: " blue\r\n", baseURL: "https://example.com" } }, ["blue"]],
  [{ models: [{ headers: { Authorization: "Bearer blue", "X-Api-Key": "green" } }] }, ["blue", "green"]],
  [{ type: "oauth", access: "blue", refresh: "green", accountId: "account" }, ["blue", "green"]],
  [{ AWS_BEARER_TOKEN_BEDROCK: "blue", AWS_REGION: "us-east-1", MAX_THINKING_TOKENS: "100000" }, ["blue"]],
  [[{ apiKey: "public" }, { apiKey: "" }, null], []],
])("the keys in %j are %j", (settings, keys) => expect(keysIn(settings)).toEqual(keys));
