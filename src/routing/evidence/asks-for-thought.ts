import { headAndTail } from "./head-and-tail.ts";

const REQUEST =
  /\b(?:ultrathink|(?:think|reason)(?: (?:about |through )?(?:it|this|that))?(?: (?:very|really|much|extra|more|long and))? (?:hard(?:er)?|deep(?:ly|er)|carefully|thoroughly|step by step)|think (?:it|this) through|think (?:more|longer)(?= about|[.,!]|$)|take your time)(?![\w-])/gi;
/** As in "don't think hard", "no need to think deeply" and "I think hard links will do". */
const NOT_A_REQUEST = /(?:\b(?:not|never|no need to|dont|I|we)|n['’]t)(?: (?:need|have) to)? $/i;

/** Whether a prompt asks for more thought in so many words. Only English is recognised. */
export function asksForThought(prompt: string): boolean {
  const text = headAndTail(prompt);
  return [...text.matchAll(REQUEST)].some(
    ({ index }) => !NOT_A_REQUEST.test(text.slice(Math.max(0, index - 24), index)),
  );
}
