import { type Effort, isEffort } from "../effort.ts";
import { headAndTail } from "./head-and-tail.ts";

/** What a prompt says in so many words. Only English is recognised. */
export interface PromptFacts {
  readonly asksForThought: boolean;
  /** All of it asks for a commit, a push or a pull request, or says thanks. */
  readonly isChore: boolean;
  /** The effort in a `[jev <effort>]` at its start or end. */
  readonly tag: Effort | undefined;
}

export function readPrompt(prompt: string): PromptFacts {
  const text = headAndTail(prompt);
  return { asksForThought: asksForThought(text), isChore: isChore(text), tag: tagIn(text) };
}

const REQUEST =
  /\b(?:ultrathink|(?:think|reason)(?: (?:about |through )?(?:it|this|that))?(?: (?:very|really|much|extra|more|long and))? (?:hard(?:er)?|deep(?:ly|er)|carefully|thoroughly|step by step)|think (?:it|this) through|think (?:more|longer)(?= about|[.,!]|$)|take your time)(?![\w-])/gi;
/** As in "don't think hard", "no need to think deeply" and "I think hard links will do". */
const NOT_A_REQUEST = /(?:\b(?:not|never|no need to|dont|I|we)|n['’]t)(?: (?:need|have) to)? $/i;

function asksForThought(text: string): boolean {
  return [...text.matchAll(REQUEST)].some(
    ({ index }) => !NOT_A_REQUEST.test(text.slice(Math.max(0, index - 24), index)),
  );
}

const CHORES = /\b(?:commit|push|pr|pull request|merge request|thanks|thank you|thx)\b/;
/** What may stand around them, as in "Great, please commit these changes and open a PR to main". */
const FILLERS = new Set(
  `a ahead all also an and awesome branch can changes cool could create current draft everything for git github go
  good great it just let's lets looks lot main make master me much my new nice now ok okay open origin perfect
  please pls raise remote so stage staged submit that the them then these this those to up us very would
  yes you your`.split(/\s+/),
);

function isChore(text: string): boolean {
  const plain = text.toLowerCase().replaceAll("’", "'");
  // "Thanks, go ahead" and "yes, thanks" give leave for work of any size.
  const givesLeave = /\b(?:yes|go|please)\b/.test(plain) && !/\b(?:commit|push|pr|request)\b/.test(plain);
  const others = plain.replace(new RegExp(CHORES, "g"), "").match(/[\p{L}\p{N}']+/gu) ?? [];
  return CHORES.test(plain) && !givesLeave && others.every((word) => FILLERS.has(word));
}

/** `opencode run` puts quotation marks around a prompt. */
const TAG = /^["\s]*\[jev +(\w+)\]|\[jev +(\w+)\]["\s]*$/i;

function tagIn(text: string): Effort | undefined {
  const [, atStart, atEnd] = TAG.exec(text) ?? [];
  return [(atStart ?? atEnd)?.toLowerCase()].find(isEffort);
}
