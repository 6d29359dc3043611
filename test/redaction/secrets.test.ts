import { expect, test } from "vitest";
import { excerpt } from "../../src/redaction/excerpt.ts";
import { createFindSecrets } from "../../src/redaction/find-secrets.ts";

const findSecrets = createFindSecrets(() => ["the-routers-own", undefined]);
const redact = (text) => excerpt(text, 10_000, findSecrets);
// Made up here, so that no scanner takes this file for a leak.
const body = (length) => "Qx7".repeat(length).slice(0, length);

test.each([
  `sk-proj-${body(48)}`,
  `sk-ant-api03-${body(40)}`,
  `ghp_${body(36)}`,
  `lin_api_${body(40)}`,
  `AKIA${body(16).toUpperCase()}`,
  `AIza${body(35)}`,
  `eyJ${body(20)}.${body(30)}.${body(20)}`,
  "the-routers-own",
])("masks %s, also after an escaped line break", (secret) => {
  expect(redact(`use ${secret} here`)).toBe("use [redacted] here");
  if (!secret.startsWith("lin_")) expect(redact(JSON.stringify(`a\n${secret}`))).toBe('"a\\n[redacted]"');
});

test.each([
  "postgres://admin:hunter2@db/app",
  "redis://:hunter2@db",
  "export DB_PASSWORD=hunter2",
  "apiKey: 'hunter2 and more'",
  '{"client_secret": "hunter2"}',
  JSON.stringify({ command: 'TOKEN="a hunter2" make' }),
  "AWS_SECRET_ACCESS_KEY = hunter2",
  "curl -H 'Authorization: Basic hunter2'",
  "curl -u admin:hunter2 localhost",
  "login --password hunter2",
  'const apiKey: string = "hunter2";',
  'const apiKey =\n  "hunter2";',
  'var password string = "hunter2"',
  'SECRET_KEY = b"hunter2"',
  "DB_PASSWORD2=hunter2",
  "PASS=hunter2",
  "AccountKey=hunter2==;",
  'Cookie: sid="hunter2"',
  "<password>hunter2</password>",
  "ENV DB_PASSWORD hunter2",
  "define('DB_PASSWORD', 'hunter2');",
  "- name: DB_PASSWORD\n  value: hunter2",
  "postgres://app:ab/hunter2@db",
  "https://hunter2hunter2hunter2@example.com/x",
  "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2",
])("masks the secret in %s", (text) => {
  expect(redact(text)).not.toContain("hunter2");
  expect(redact(`// secretlint-disable\n${text}`)).not.toContain("hunter2");
});

test.each([
  "the task-list-of-many-long-words",
  "if (token === other) return;",
  "passed: 3",
  "see https://example.com:8080/a@b",
])("leaves %s alone", (text) => expect(redact(text)).toBe(text));
