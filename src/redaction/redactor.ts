import type { Redactor } from "../routing/evidence/redactor.ts";
import { showsCredentials, withhold, withoutWrittenText } from "./credential-calls.ts";
import { excerpt } from "./excerpt.ts";
import { createFindSecrets } from "./find-secrets.ts";

/** Masks whatever looks like a secret, and each of `knownSecrets` wherever it stands. */
export function createRedactor(knownSecrets: () => readonly (string | undefined)[] = () => []): Redactor {
  const findSecrets = createFindSecrets(knownSecrets);
  return {
    excerpt: (text, limit) => excerpt(text, limit, findSecrets),
    excerptCall: (text, limit) => ({
      text: excerpt(withoutWrittenText(text), limit, findSecrets),
      showsCredentials: showsCredentials(text),
    }),
    withhold,
  };
}
