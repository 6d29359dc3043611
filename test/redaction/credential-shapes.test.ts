import { expect, test } from "vitest";
import { everyWay, gatherCall } from "./hosts.ts";

const printed = (output) => gatherCall("bash", { command: "./show" }, output).output;
const variables = (count) => Array.from({ length: count }, (_, n) => `VALUE_${n}=walrus`).join("\n");

// No name beside `walrus` says that it is a secret.
test.each([
  "STRIPE=walrus\nDB_PASSWORD=marmot",
  "export DB_PASSWORD='marmot'\n\n# was walrus\nexport SENTRY='walrus'",
  'declare -x API_TOKEN="marmot"\ndeclare -x MAILER="walrus"',
  "DATABASE_URL=postgres://me:marmot@db/app\nMAILER=walrus",
  "db.password=marmot\ndb.recovery=walrus",
  "registry=https://walrus.test/\n//walrus.test/:_authToken=marmot",
  "[default]\naws_secret_access_key = marmot\n\n[work]\nexternal_id = walrus",
  "[pypi]\nusername = walrus\npassword = marmot",
  "machine api.test\n  login walrus\n  password marmot\n  account walrus",
  "machine a.test login walrus password marmot\nmachine b.test login walrus password marmot",
  "db.internal:6543:app:me@corp:walrus",
])("withholds %j by its shape, however it comes", (text) => {
  expect(everyWay(text).filter(([, sent]) => /walrus|marmot/.test(sent))).toEqual([]);
});

test("withholds a long file whose only secret's name is in the part that is left out", () => {
  expect(printed(`${variables(150)}\nDB_PASSWORD=marmot\n${variables(150)}`)).not.toContain("walrus");
});

test("keeps what stands around such a file, and an error within it", () => {
  expect(printed("Loading\nA=walrus\nAPI_KEY=marmot\nError: no B\nC=walrus\nDone")).toBe(
    "Loading\n[redacted]\nError: no B\n[redacted]\nDone",
  );
});

test.each([
  "HOME=/home/me\nPWD=/home/me/app\nTERM=xterm",
  "PORT=3000\nAPI_KEY=\nDB_PASSWORD=<your password>",
  "[tool.ruff]\nline-length = 100\n[tool.auth]\ntoken_file = 'a'",
  "connect(\n    host=host,\n    password=password,\n)",
])("keeps %j, which holds no secret", (text) => expect(printed(text)).toBe(text));

test.each([
  ["CI=1\nPGPASSWORD=marmot psql -h db", "CI=1\nPGPASSWORD=[redacted] psql -h db"],
  ["at=1 password=marmot\nat=2 error=timeout", "at=1 password=[redacted]\nat=2 error=timeout"],
])("masks only the value in %j, which is no such file", (text, sent) => expect(printed(text)).toBe(sent));
