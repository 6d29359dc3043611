import { type Fields, fields } from "../../../values.ts";

/** How a request is to run once its updates are out. */
export interface PlainSettings {
  /** The user's own effort, if they have set one. */
  readonly effort: string | undefined;
  /** It was the router that asked for reasoning summaries. */
  readonly dropsSummaries: boolean;
}

/** A Responses or Messages body that the host has built from our markers, with what they added taken out. */
export function withoutUpdates(json: string, settings: PlainSettings): string {
  const body = fields(JSON.parse(json));
  return JSON.stringify("messages" in body ? plainMessages(body, settings) : plainResponses(body, settings));
}

/** The value of `anthropic-beta` less the one that the host adds for a marker. */
export function withoutEffortBeta(betas: string): string {
  return betas
    .split(",")
    .filter((beta) => !beta.trim().startsWith("mid-conversation-output-config"))
    .join(",");
}

function plainResponses(body: Fields, { effort, dropsSummaries }: PlainSettings): Fields {
  return {
    ...body,
    input: listOf(body.input).filter(({ type }) => type !== "configuration_update"),
    reasoning: unlessEmpty({
      ...fields(body.reasoning),
      effort,
      ...(dropsSummaries && { summary: undefined }),
    }),
  };
}

function plainMessages(body: Fields, { effort, dropsSummaries }: PlainSettings): Fields {
  const given = listOf(body.messages);
  const kept = given.filter(({ role, output_config }) => role !== "system" || !output_config);
  return {
    ...body,
    // Thinking is signed against the updates before it, and would be refused without them.
    messages: kept.length < given.length ? kept.flatMap(withoutThinking) : kept,
    output_config: unlessEmpty({ ...fields(body.output_config), effort }),
    thinking: unlessEmpty({ ...fields(body.thinking), ...(dropsSummaries && { display: undefined }) }),
  };
}

function withoutThinking(message: Fields): Fields[] {
  if (message.role !== "assistant" || !Array.isArray(message.content)) return [message];
  const content = listOf(message.content).filter(
    ({ type }) => type !== "thinking" && type !== "redacted_thinking",
  );
  return content.length > 0 ? [{ ...message, content }] : [];
}

const listOf = (value: unknown): Fields[] => [value ?? []].flat().map(fields);

const unlessEmpty = (value: Fields): Fields | undefined =>
  Object.values(value).some((each) => each !== undefined) ? value : undefined;
