import { expect, test } from "vitest";
import { createRedactor } from "../../src/redaction/redactor.ts";
import { WRAPPERS } from "./hosts.ts";

const { excerpt } = createRedactor();
const lines = (count, line) => Array.from({ length: count }, (_, n) => line.replace("#", n)).join("\n");
const log = lines(60, "some more output");

/** What opens a long run of secrets, and each line of that run. */
const RUNS = [
  ["id,user,password", "#,bob,walrus"],
  [" id | password | role\n----+----------+-----", " # | walrus | admin"],
  ["NAME   PASSWORD   ROLE", "bob#   walrus   admin"],
  ["INSERT INTO users (id, password) VALUES", "(#, 'walrus'),"],
  ["COPY public.users (name, password) FROM stdin;", "bob#\twalrus"],
  ["app:\n  secrets:\n    mail:", "      name#: walrus"],
  ["kind: Secret\nstringData:\n  users: |", "    bob#: walrus"],
  ["api_keys:", "  - walrus"],
  ["password: |", "  walrus"],
  ['{\n  "apiKeys": [', '    "walrus",'],
  ['{\n  "secrets": {', '    "name#": "walrus",'],
  ['PASSWORD = """', "walrus"],
  ["cat > .env <<'EOF'", "walrus"],
  ["$ cat .env", "walrus"],
];

test.each(RUNS)("masks what stands far below %j", (opening, line) => {
  const text = `${log}\n${opening}\n${lines(400, line)}`;
  // A reader shows files, and no terminal's prompt.
  const ways = opening.includes("cat") ? ["plain", "CRLF", "Codex's JSON"] : Object.keys(WRAPPERS);
  expect(ways.filter((way) => excerpt(WRAPPERS[way](text), 700).includes("walrus"))).toEqual([]);
});

test("masks a column in a table of any length, and keeps the others", () => {
  const sent = excerpt(`id,password,role\n${lines(50_000, "#,walrus,admin")}`, 8000);
  expect(sent).not.toContain("walrus");
  expect(sent).toContain("49999,[redacted],admin");
});

test("masks the end of a long list on one line", () => {
  expect(excerpt(JSON.stringify({ apiKeys: Array(200).fill("walrus") }), 700)).not.toContain("walrus");
});

test.each([
  ["secrets:\n  db: marmot\nservices:", "  name#: walrus"],
  ["id,password\n1,marmot\nThe roles:\nid,role", "#,walrus"],
  ['PASSWORD = """\nmarmot\n"""', "walrus"],
  ["cat > .env <<EOF\nA=marmot\nEOF", "walrus"],
  ["$ cat .env\nA=marmot\n$ ls", "walrus"],
])("keeps what stands far below %j, which has ended", (opening, line) => {
  const [, tail] = excerpt(`${log}\n${opening}\n${lines(400, line)}`, 700).split("[…]");
  expect(tail).not.toContain("[redacted]");
});
