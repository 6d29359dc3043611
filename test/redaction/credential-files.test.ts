import { expect, test } from "vitest";
import { UNMASKED } from "../../src/redaction/unmasked.ts";
import { user } from "../support/items.ts";
import { gather, gatherCall, WRAPPERS } from "./hosts.ts";

/** Nothing but the file's name tells that this is secret. */
const CONTENTS = "FIRST=walrus\nSECOND=walrus";
const FILES = [
  ".env",
  "app/.env.production",
  "deploy/prod.env",
  "/home/me/.netrc",
  "/home/me/.ssh/id_rsa",
  "certs/server.pem",
  "/home/me/.aws/credentials",
  "/home/me/.kube/config",
  "ops/kubeconfig",
  ".npmrc",
  ".git-credentials",
  "config/secrets.yml",
  "terraform.tfvars",
];
const diff = (path, lines) =>
  `diff --git a/${path} b/${path}\n--- a/${path}\n+++ b/${path}\n@@ -1 +1 @@\n${lines}`;
const prefixed = (prefix) => CONTENTS.replace(/^/gm, prefix);

test.each(FILES)("sends nothing of %s, read or written", (path) => {
  const calls = [
    ["read", { filePath: path }],
    ["Read", { file_path: `C:\\work\\${path.replaceAll("/", "\\")}`, limit: 20 }],
    ["read_multiple_files", { paths: ["a.ts", path] }],
    ["grep", { pattern: "FIRST", path }],
    ["write", { content: CONTENTS, filePath: path }],
    ["Edit", { file_path: path, old_string: "walrus", new_string: CONTENTS.repeat(900) }],
    ["shell", { command: ["bash", "-lc", `cat ${path}`] }],
    ["exec_command", { cmd: `cd app && sed -n '1,200p' "${path}" | sort` }],
    ...[
      `cat ${path}`,
      `docker exec web head -n 5 ${path}`,
      `grep -i first ${path}`,
      `git show HEAD:${path}`,
      `python -c "print(open('${path}').read())"`,
    ].map((command) => ["bash", { command }]),
  ];
  const writes = [
    { command: `cat > ${path} <<'EOF'\n${CONTENTS}\nEOF` },
    { command: `cat <<EOF >> ${path}\n${CONTENTS}\nEOF` },
    { command: `echo "A=walrus" >> ${path}` },
    { command: `printf 'A=walrus' | sudo tee -a ${path}` },
    { command: `sed -i 's/A=.*/A=walrus/' ${path}` },
    { patchText: `*** Begin Patch\n*** Add File: ${path}\n${prefixed("+")}\n*** End Patch` },
  ];
  const sent = [
    ...calls.map(([name, args]) => gatherCall(name, args, CONTENTS)),
    ...writes.map((args) => gatherCall("bash", args, "")),
    gather([user(`See:\n$ cat ${path}\n${CONTENTS}`)]),
  ];
  expect(sent.map((each) => JSON.stringify(each)).filter((text) => text.includes("walrus"))).toEqual([]);
});

test.each(FILES)("sends nothing of %s among other files, and keeps those", (path) => {
  const outputs = [
    `${diff(path, prefixed("+"))}\n${diff("a.ts", "+kept")}`,
    `${diff("a.ts", "+kept")}\n${diff(path, prefixed("+").concat("\n").repeat(900))}`,
    `${prefixed(`${path}:3:`)}\n${prefixed(`${path}-4-`)}\n${prefixed(`${path}:`)}\na.ts:1:kept`,
    `Found 3 matches\n${path}:\n${prefixed("  Line 3: ")}\n\na.ts:\n  Line 1: kept`,
    `==> ${path} <==\n${CONTENTS}\n\n==> a.ts <==\nkept`,
  ];
  for (const wrap of [WRAPPERS.plain, WRAPPERS.CRLF, WRAPPERS["Codex's JSON"]]) {
    for (const output of outputs) {
      const sent = gatherCall("bash", { command: "./look" }, wrap(output)).output;
      expect(sent).not.toContain("walrus");
      expect(sent).toContain("kept");
    }
  }
});

test.each([
  "for f in .env*; do cat $f; done",
  "find . -name '*.pem' | xargs cat",
  "echo $DB_PASSWORD",
  "printenv API_TOKEN",
  "jq -r .db.password config.json",
  "kubectl get secret db -o jsonpath='{.data.x}' | base64 -d",
  "terraform output -raw db_password",
  'echo "$DB_PASSWORD" 2>&1',
  "sh -c 'echo $DB_PASSWORD'",
  "grep 5432 .env",
  "sed -e 's/a/b/;s/c/d/' .env",
  "awk -F= '{print $1; print $2}' .env",
  "jq '.a | .b' credentials.json",
  "head -n 5 \\\n  .env",
  "cat<.env",
  "get-content .env",
  "TYPE .env",
  "echo $env:DB_PASSWORD",
  "Write-Output $Env:API_TOKEN",
  "echo %DB_PASSWORD%",
  "Get-Content C:\\app\\token",
  "type C:\\app\\rclone.conf",
  "grep -ex .env",
  "wc <<< text; cat .env",
])("sends nothing that %j prints, in any host's arguments", (command) => {
  const calls = [
    { command },
    { command, description: "Look" },
    { cmd: command, workdir: "/app", yield_time_ms: 1000 },
    { command: ["bash", "-lc", command] },
  ];
  for (const args of calls) expect(gatherCall("bash", args, "walrus").output).toBe("[redacted: credentials]");
});

test.each([
  "source .env && npm test",
  "cp .env.example .env && npm test | tail -5",
  "cat .env.example",
  "cat ~/.ssh/id_rsa.pub",
  "cat src/credentials.ts",
  "ls -la .env",
  "docker run --env-file .env web",
  "ssh -i key.pem host uptime",
  "grep -rn credentials src",
  "grep -rn process.env src",
  "go test ./internal/credentials",
  "echo $HOME",
  "grep -A 3 .env README.md",
  'echo "$API_TOKEN" > out',
  "cat > a.py <<EOF\nopen('.env')\nEOF\npython a.py",
])("keeps the command %j and its output", (command) => {
  expect(gatherCall("bash", { command }, "walrus")).toMatchObject({
    arguments: JSON.stringify({ command }),
    output: "walrus",
  });
});

test("still tells that reading a credentials file failed", () => {
  expect(
    gatherCall("bash", { command: "cat .env x" }, "Exit code 1\nA=walrus\ncat: x: No such file or directory"),
  ).toMatchObject({
    arguments: '{"command":"cat .env x"}',
    output: "[redacted: credentials]\nExit code 1\nNo such file or directory",
    failed: true,
  });
});

test("the built-in rules see the real command and output", () => {
  const args = { filePath: ".env", content: "PASSWORD=walrus" };
  expect(gatherCall("write", args, CONTENTS, UNMASKED)).toMatchObject({
    arguments: JSON.stringify(args),
    output: CONTENTS,
  });
});

test.each(["My Key.pem", "prüf.tfvars", "本番.env", "app.prod.env", "my app/.env", "2026-01-05/.env"])(
  "knows %s for a credentials file",
  (path) => {
    const outputs = [
      `${path}:3:walrus`,
      `C:\\work\\${path}:3:walrus`,
      `Found 1 matches\n/work/${path}:\n  Line 3: walrus`,
      `--- a/${path}\t\n+++ b/${path}\t\n${"+walrus\n".repeat(300)}`,
    ];
    const sent = [
      gatherCall("read", { filePath: path }, "walrus"),
      gatherCall("bash", { command: `cat '${path}'` }, "walrus"),
      ...outputs.map((output) => gatherCall("bash", {}, output)),
    ];
    expect(sent.filter(({ output }) => output.includes("walrus"))).toEqual([]);
  },
);

test.each([
  ["a diff that deletes it", "--- a/.env\n+++ /dev/null\n@@ -1,300 +0,0 @@"],
  ["a path that git quotes", '+++ "b/donn\\303\\251es/.env"'],
  ["a comment that reads like a prompt", "+++ b/.env\n+# $ openssl rand -hex 8"],
  ["the prompt of zsh", "% cat .env"],
])("sends nothing of a long credentials file after %s", (_, opening) => {
  expect(gatherCall("bash", {}, `${opening}\n${"-walrus\n".repeat(300)}`).output).not.toContain("walrus");
});
