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

const THANKS = /\b(?:thanks|thank you|thx)\b/g;
/** Anywhere else, "yes", "go ahead", "make" and "create" may ask for work of any size. */
const GIT_CHORE =
  /\b(?:yes,? )?(?:go ahead and )?(?:(?:make an?|create(?: an?| the)?) (?:new |draft )?)?(?:commit|push|pr|pull request|merge request)\b/g;

const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{N}']+/gu) ?? [];

const PRAISE = wordsIn("a all awesome cool good great looks lot much nice ok okay perfect so very");
/** What may stand around a chore, as in "Great, please commit these changes and open a PR to main". */
const FILLERS = wordsIn(
  `also an and branch can changes could current draft everything for git github it just let's lets main master me
  my new now open origin please pls raise remote stage staged submit that the them then these this those to up us
  would you your`,
);

function isChore(text: string): boolean {
  const plain = text.toLowerCase().replaceAll("’", "'");
  const allowed = plain.search(GIT_CHORE) === -1 ? PRAISE : [...PRAISE, ...FILLERS];
  const rest = plain.replace(GIT_CHORE, "").replace(THANKS, "");
  return rest !== plain && wordsIn(rest).every((word) => allowed.includes(word));
}

/** `opencode run` puts quotation marks around a prompt. */
const TAG = /^["\s]*\[jev +(\w+)\]|\[jev +(\w+)\]["\s]*$/i;

function tagIn(text: string): Effort | undefined {
  const [, atStart, atEnd] = TAG.exec(text) ?? [];
  return [(atStart ?? atEnd)?.toLowerCase()].find(isEffort);
}
