import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { isCodeWord, isProseWord } from "../../src/redaction/vocabulary.ts";

const mask = (text) => createRedactor().excerpt(text, 10_000);

test.each([
  "src/app.ts(12,5): error TS2345: Argument of type 'string' is not assignable to parameter of type 'number'.",
  "error[E0502]: cannot borrow `items` as mutable because it is also borrowed as immutable",
  "  | --- mutable borrow occurs here\n  | |\n  | immutable borrow occurs here\n  | --- immutable borrow later used here",
  "main.c:3:52: error: ‘count’ undeclared (first use in this function)",
  "./main.go:14:2: undefined: parseConfig",
  "fatal error: all goroutines are asleep - deadlock!",
  'Exception in thread "main" java.util.ConcurrentModificationException',
  "AttributeError: 'NoneType' object has no attribute 'get_user_id'",
  "AssertionError: expected [ 1, 2, 3 ] to deeply equal [ 1, 2, 4 ]",
  "SyntaxError: Unexpected token '<'",
  "--- FAIL: TestParse (0.00s)",
  "=== 2 failed, 204 passed, 1 skipped in 2.35s ===",
  "bash: line 1: pytest: command not found",
  "Segmentation fault (core dumped)",
  "The password is hashed with bcrypt, and the refresh token is stored in a cookie.",
  "Check whether these worker threads could deadlock when they both acquire locks during shutdown",
  "Make the tests pass: the scheduler stops when two jobs end at once",
  "There is a bug in auth: a user can log in twice",
])("%j is sent as it is", (text) => expect(mask(text)).toBe(text));

// Model-written.
test.each([
  [
    0.9,
    "Two workers deadlock when one holds the mutex and awaits the semaphore. Find the race condition, and make the retry idempotent without starving the readers.",
  ],
  [
    0.9,
    "Audit the login flow for SQL injection, CSRF and privilege escalation. Could an attacker replay a session or bypass the rate limiter through a timing side channel?",
  ],
  [
    0.9,
    "Should we split the monolith into services, or keep one schema and shard it? Weigh latency, eventual consistency and backward compatibility, then propose a migration.",
  ],
  [
    0.75,
    "Wenn zwei Prozesse gleichzeitig in die Datenbank schreiben, hängt der Server. Finde die Ursache, behebe den Fehler und ergänze einen Test für die Nebenläufigkeit.",
  ],
  [
    0.75,
    "Las pruebas fallan de forma intermitente cuando dos hilos actualizan la caché. Averigua la causa y propón un diseño más seguro para la autenticación.",
  ],
  [
    0.75,
    "Le serveur se bloque lorsque deux requêtes modifient la même ligne. Peux-tu trouver la cause, corriger le verrouillage et vérifier qu'il n'y a pas de faille de sécurité ?",
  ],
  [
    0.75,
    "Os testes falham quando duas requisições alteram o mesmo registro. Descubra a causa, corrija a condição de corrida e explique as vantagens de cada abordagem.",
  ],
  [
    0.75,
    "Сервер зависает, когда два потока берут один mutex. Найди причину, исправь гонку и проверь, что пароль не попадает в журнал.",
  ],
  [0.75, "两个线程同时写入缓存时会发生 deadlock。请找出原因，修复问题，并检查密码是否被安全地存储。"],
  [
    0.75,
    "二つのスレッドが同じ mutex を待つと止まります。原因を調べて、パスワードは安全に保存されているか確認してください。",
  ],
])("at least %d of the words are kept of %j", (share, prompt) => {
  const wordsIn = (text) =>
    [...new Intl.Segmenter("en", { granularity: "word" }).segment(text)].filter((each) => each.isWordLike);
  const kept = wordsIn(mask(prompt).replaceAll("[redacted]", " "));
  expect(kept.length / wordsIn(prompt).length).toBeGreaterThanOrEqual(share);
});

test.each([
  ["code.txt", isCodeWord],
  ["prose.txt", isProseWord],
])("every word of %s is found, and no other", (name, has) => {
  const words = readFileSync(new URL(`../../vocabulary/${name}`, import.meta.url), "utf8")
    .trimEnd()
    .split("\n");
  expect(words.filter((word) => !has(word) || has(`${word}zq`))).toEqual([]);
  expect(["", "0", "aaaaa", "zzzzzz"].filter(has)).toEqual([]);
});
