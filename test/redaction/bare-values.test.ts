import { expect, test } from "vitest";
import { gatherCall } from "./hosts.ts";

const sent = (command, output) => JSON.stringify(gatherCall("bash", { command }, output));

test.each([
  "grep DB_PASSWORD .env|cut -d= -f2",
  "cat .env|head -5",
  "cat .env&",
  "echo $DB_PASSWORD",
  "echo -n $DB_PASSWORD",
  "echo -n $DB_PASSWORD|tr a b",
  'printf %s "$DB_PASSWORD"',
  "echo $USER $DB_PASSWORD",
  "python3 - <<'EOF'\nprint(open('.env').read())\nEOF",
])("what %j prints is withheld", (command) => {
  expect(sent(command, "sunflower")).not.toContain("sunflower");
});

test.each(["echo $PATH", "cat > notes.md <<'EOF'\ncat .env\nEOF"])("what %j prints is kept", (command) => {
  expect(sent(command, "sunflower")).toContain("sunflower");
});

test.each(["Summer(2024)x", "Summer(lily9", "(Summer22)", "%Summer24"])(
  "env's DB_PASSWORD=%s is masked",
  (value) => {
    expect(sent("env", `HOME=/home/me\nDB_PASSWORD=${value}\nTERM=xterm`)).not.toContain("Summer");
  },
);
