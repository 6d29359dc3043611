import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { createEngine } from "../../hosts/engine.ts";
import { createEngineFetch } from "../../hosts/fetch/create-engine-fetch.ts";
import { OPENAI_URL } from "../../hosts/opencode/names.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { createTerminalRedactor } from "../../redaction/redactor.ts";
import { readSettings } from "../../settings/settings.ts";
import { fields, parseFields, string } from "../../values.ts";
import type { Sent } from "./checks.ts";
import type { Scripted } from "./script.ts";

/** Sends one body of a conversation. */
export type Deliver = (body: Buffer, conversation: string) => Promise<Response>;

interface PlayOptions {
  readonly progress?: (done: number) => void;
  /** To be masked in an upstream's error, which may quote one. */
  readonly credentials?: readonly (string | undefined)[];
}

const MAX_ERROR_CHARS = 300;

/** Plays the script through the real router, on a state of its own, with each effort pinned. */
export async function playScript(
  script: readonly Scripted[],
  deliver: Deliver,
  { progress, credentials = [] }: PlayOptions = {},
): Promise<Sent[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "jev-cache-check-"));
  const records: DecisionRecord[] = [];
  const settings = readSettings({ classifier: "rules", stateDir, decisionsLogPath: false }, {});
  const engine = await createEngine(settings, { fetch, show() {}, ended: (record) => records.push(record) });
  const routerFetch = createEngineFetch(engine);
  const sent: Sent[] = [];
  try {
    for (const scripted of script) {
      let outgoing = scripted.body;
      // The transport decides where it really goes. Under this address the router adds no check of its own.
      const response = await routerFetch(
        `${OPENAI_URL}/responses`,
        { method: "POST", body: scripted.body },
        { intent: { kind: "pin", effort: scripted.effort } },
        (replacement) => {
          outgoing = Buffer.concat(replacement?.pieces ?? [scripted.body]);
          return deliver(outgoing, scripted.conversation);
        },
      );
      const text = await response.text().catch(() => "");
      const record = records.pop();
      if (record?.outcome !== "completed") {
        const cause = createTerminalRedactor(() => credentials).excerpt(
          causeOf(response.status, text),
          MAX_ERROR_CHARS,
        );
        throw new UserFacingError(
          "upstream_failed",
          `Request ${sent.length + 1} did not complete (${response.status}), so no more were sent. ${cause}`,
        );
      }
      sent.push({ ...scripted, outgoing: parseFields(outgoing.toString()) ?? {}, record });
      progress?.(sent.length);
    }
    return sent;
  } finally {
    await engine.close();
    rmSync(stateDir, { recursive: true });
  }
}

function causeOf(status: number, body: string): string {
  // A refusal of a key tends to quote a part of it, which masking would miss.
  if (status === 401 || status === 403) return "The key was refused.";
  return string(fields(parseFields(body)?.error).message) ?? "";
}
