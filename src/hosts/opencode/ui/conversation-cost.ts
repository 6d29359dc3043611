export interface PricedSession {
  readonly id: string;
  readonly cost?: number | undefined;
}

/** In dollars, by the host's own count, which unlike our log includes the steps that were not routed. */
export interface ConversationCost {
  readonly total: number;
  readonly ofSubagents: number;
  readonly subagents: number;
}

export async function conversationCost(
  session: PricedSession,
  childrenOf: (id: string) => Promise<readonly PricedSession[]>,
): Promise<ConversationCost> {
  const children = await Promise.all(
    (await childrenOf(session.id)).map((each) => conversationCost(each, childrenOf)),
  );
  const ofSubagents = children.reduce((sum, { total }) => sum + total, 0);
  const subagents = children.reduce((sum, child) => sum + 1 + child.subagents, 0);
  return { total: (session.cost ?? 0) + ofSubagents, ofSubagents, subagents };
}
