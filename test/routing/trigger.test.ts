import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { describeCall } from "../../src/routing/evidence/describe-call.ts";
import { describeOutput, hasFailed } from "../../src/routing/evidence/detect-failure.ts";
import { TRIGGERS } from "../../src/routing/evidence/trigger.ts";
import { request, toolRound, user } from "../support/items.ts";
import { rig } from "../support/rig.ts";

const shell = (command) => describeCall("bash", JSON.stringify({ command }));
const script = (command) =>
  describeCall("exec", `text(await tools.exec_command({cmd:${JSON.stringify(command)}}))`);
const megabyte = 'rm -rf "x" && tools.other(`$(y)`)\n'.repeat(30_000);

const COMMANDS = {
  read: [
    "git diff",
    "git -C app --no-pager log -3",
    "nl -ba a.ts | sed -n '1,80p'",
    "npm test && git diff",
    "cat 'npm test'",
    "cat a 2>errors",
  ],
  search: ['rg -n "a|b; rm -rf c" src', "find . -name '*.ts' | xargs grep -l x", "grep -r make test"],
  edit: [
    "sed -i.bak s/a/b/ f",
    "cat > a.py <<'EOF'\nnpm test\nEOF",
    "echo x >> f",
    "gofmt -w .",
    "npx prettier --write .",
  ],
  check: [
    "npm test 2>&1 | tail -20",
    "CI=1 timeout 60s npx vitest run",
    "pnpm --filter web run test:unit",
    "env A=b .venv/bin/python3.12 -m pytest -q > log",
    "bash -lc 'cargo clippy | head'",
    "docker compose exec app go test ./...",
    "bin/test core",
    "python tests/runtests.py",
    "for p in a b; do (cd $p; make); done",
  ],
  bookkeeping: ["ls -la", "git status --short", "git add -A && git commit -m \"$(cat <<'EOF'\nFix\nEOF\n)\""],
  poll: ["sleep 30", "gh run watch 12"],
  other: [
    "ls && ./deploy",
    "cat a | python",
    "npm install jest",
    "python - <<EOF\nls\nEOF",
    "git status 'open",
    "cd app",
  ],
};
const CASES = Object.entries(COMMANDS).flatMap(([kind, commands]) =>
  commands.map((command) => [command, kind]),
);

describe("a call's kind", () => {
  test.each(CASES)("%j is %s, however the host sends it", (command, kind) => {
    const calls = [
      shell(command),
      shell(`cd "my app" && ${command}`),
      script(command),
      describeCall("exec_command", JSON.stringify({ cmd: command })),
      describeCall("shell", JSON.stringify({ command: ["bash", "-lc", command] })),
      describeCall("shell_call", command),
    ];
    expect(calls.map((call) => call.kind)).toEqual(calls.map(() => kind));
  });

  test.each([
    ["Read", "{}", "read"],
    ["Grep", "{}", "search"],
    ["glob", "{}", "bookkeeping"],
    ["TaskUpdate", "{}", "bookkeeping"],
    ["TaskOutput", "{}", "poll"],
    ["Task", "{}", "other"],
    ["apply_patch", "*** Begin Patch", "edit"],
    ["write_stdin", '{"session_id":1,"chars":""}', "poll"],
    ["write_stdin", '{"session_id":1,"chars":"y\\n"}', "other"],
    ["exec", "text(await tools.write_stdin({session_id: 1, chars: ''}))", "poll"],
    ["exec", 'await tools.update_plan({}); await tools.exec_command({"cmd": `cat a`})', "read"],
    ["exec", "await tools.exec_command({cmd})", "other"],
    ["exec", "text(1 + 1)", "other"],
  ])("%s %s is %s", (name, text, kind) => expect(describeCall(name, text).kind).toBe(kind));

  test("is read past a long text, and is unknown where commands were left out", () => {
    const plain = "some text\n".repeat(100_000);
    expect(shell(`cat > a <<'EOF'\n${plain}EOF`).kind).toBe("edit");
    expect(shell(`cat > a <<'EOF'\n${plain}EOF\nnpm test`).kind).toBe("check");
    expect(describeCall("exec", `await tools.apply_patch(${JSON.stringify(plain)})`).kind).toBe("edit");
    const listing = `ls ${"a".repeat(200)}\n`.repeat(20);
    expect(shell(`${listing}./deploy\n${listing}`).kind).toBe("other");
    expect(shell(megabyte).kind).toBe("other");
  });

  test("any text has one, however it nests", async () => {
    const piece = fc.constantFrom(
      ..."$( ) ` ' \" \\ | && ; { f() <<a coproc [[ env ls tools.a cmd:".split(" "),
      "\n",
      " ",
      "bash -c ",
    );
    const text = fc.tuple(fc.array(piece, { maxLength: 12 }), fc.constantFrom(1, 2, 3000));
    await fc.assert(
      fc.property(text, ([pieces, times]) => {
        const repeated = pieces.join("").repeat(times);
        expect(TRIGGERS).toEqual(
          expect.arrayContaining([shell(repeated).kind, describeCall("exec", repeated).kind]),
        );
      }),
      { seed: 1, examples: [[[["f() "], 3000]]] },
    );
  });

  test("what is quoted never changes it", async () => {
    await fc.assert(
      fc.property(fc.string(), (text) => {
        const command = `git commit -m '${text.replaceAll("'", "")}'`;
        expect([shell(command).kind, script(command).kind]).toEqual(["bookkeeping", "bookkeeping"]);
      }),
      { seed: 1 },
    );
  });
});

describe("failure", () => {
  const exited = (code, output = "") => `Process exited with code ${code}\nOutput:\n${output}`;
  const failed = (command, output, hostSays) => hasFailed(shell(command), describeOutput(output), hostSays);

  test.each([
    "Process exited with code 3",
    '{"exit_code":0,"output":""}\n{"exit_code":3,"output":""}',
    "Exit code 3\nboom",
    "(no output)\nExited with code 3",
    '{"error":"Error: no such file"}',
    "Script failed\nWall time 0.0 seconds",
    `${"ok\n".repeat(5000)}Tests: 2 failed, 3 passed`,
    "\u001b[31m3 failed\u001b[0m | 2 passed",
    "ℹ fail 1",
    "--- FAIL: TestSum (0.00s)",
    "test result: FAILED. 1 passed; 2 failed; 0 ignored",
    "a.ts(1,1): error TS2304: Cannot find name",
    "error[E0308]: mismatched types",
    "./a.go:3:2: undefined: x",
    "make: *** [all] Error 2",
    "ModuleNotFoundError: No module named 'a'",
    "bash: line 1: pytest: command not found",
  ])("is shown by %#", (output) => expect(failed("./run", output)).toBe(true));

  test.each([
    "Process exited with code 0",
    '{"error":null}',
    "Tests: 0 failed, 5 passed",
    "Found 0 errors.",
    "✓ locks the account after 3 failed logins",
    "1: throw new Error('failed');",
  ])("is not shown by %j", (output) => expect(failed("./run", output)).toBe(false));

  test.each([
    ["npm test | tail", "3 failed", 0, true],
    ["npm test; echo done", "3 failed", 0, true],
    ["npm test || true", "3 failed", 0, true],
    ["npm test | tail", "3 passed", 0, false],
    ["npm test", "Error: logged by a test", 0, false],
    ["cat log | tail", '3 failed\n"exit_code": 1', 0, false],
    ["cat a | head", "cat: a: No such file or directory", 0, true],
    ["npm test", "", 1, true],
    ["cd app && rg missing", "", 1, false],
    ["grep -q a f && cat f", "", 1, false],
    ["git diff --exit-code", "+ 3 failed", 1, false],
    ["test -f a", "", 1, false],
    ["[[ -d a ]]", "", 1, false],
    ["grep a f", "grep: f: No such file or directory", 2, true],
    ["cd nowhere && rg a", "bash: line 1: cd: nowhere: No such file or directory", 1, true],
    ["rg a && npm test", "", 1, true],
  ])("%j printing %j with exit code %i: %s", (command, output, code, expected) => {
    const inJson = describeOutput(JSON.stringify({ exit_code: code, output }));
    expect({
      fromHost: failed(command, output, code !== 0),
      stated: failed(command, exited(code, output)),
      inScript: hasFailed(script(command), inJson),
    }).toEqual({ fromHost: expected, stated: expected, inScript: expected });
  });
});

test("the log names the trigger and own effort of every step, and the classifier gets neither", async () => {
  const { send, jev } = await rig();
  const command = `cat > .env <<'EOF'\n${"A=b\n".repeat(500)}EOF\nnpm test\necho ${"a".repeat(500)}`;
  const first = [user("go")];
  const second = [...first, ...toolRound(1, "ok", "bash", { command })];
  const third = [...second, ...toolRound(2, "File not found: a", "read")];
  const logged = [];
  for (const [input, call] of [[first], [second], [second], [third, { pin: "low" }]]) {
    const { line } = await send(request(input, { reasoning: { effort: "high" } }), call);
    logged.push(`${line.source} ${line.trigger} ${line.own_effort}`);
  }
  expect(logged).toEqual(["jev prompt high", "jev check high", "repeat check high", "pinned failure high"]);
  const { state } = jev.calls[1];
  expect(Object.keys(state).join()).toBe(
    "model,new_user_message,failures,user_request,assistant_progress,tool_calls",
  );
  expect(Object.keys(state.tool_calls[0]).join()).toBe("name,arguments,failed,latest,output_chars");
});
