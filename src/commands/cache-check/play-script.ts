import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UserFacingError } from "../../errors.ts";
import { createEngine } from "../../hosts/engine.ts";
import { createEngineFetch } from "../../hosts/fetch/create-engine-fetch.ts";
import { OPENAI_URL } from "../../hosts/opencode/names.ts";
import type { DecisionRecord } from "../../log/record.ts";
import { readSettings } from "../../settings/settings.ts";
import { fields, parseFields, string } from "../../values.ts";
import type { Sent } from "./checks.ts";
import type { Scripted } from "./script.ts";

/** Sends one body of a conversation. */
export type Deliver = (body: Buffer, conversation: string) => Promise<Response>;

/** Plays the script through the real router, on a state of its own, with each effort pinned. */
export async function playScript(
  script: readonly Scripted[],
  deliver: Deliver,
  progress: (done: number) => void,
): Promise<Sent[]> {
  const stateDir = mkdtempSync(join(tmpdir(), "jev-cache-check-"));
  const records: DecisionRecord[] = [];
  const settings = readSettings({ classifier: "rules", stateDir, decisionsLogPath: false }, {});
  const engine = await createEngine(settings, { fetch, show() {}, ended: (record) => records.push(record) });
  const routerFetch = createEngineFetch(engine, fetch);
  const sent: Sent[] = [];
  try {
    for (const scripted of script) {
      let outgoing = scripted.body;
      // The transport decides where it really goes. Under this address the router adds no check of its own.
      const response = await routerFetch(
        `${OPENAI_URL}/responses`,
        { method: "POST", body: scripted.body },
        {
          intent: { kind: "pin", effort: scripted.effort },
          transport(replacement) {
            outgoing = Buffer.concat(replacement?.pieces ?? [scripted.body]);
            return deliver(outgoing, scripted.conversation);
          },
        },
      );
      const text = await response.text().catch(() => "");
      const record = records.pop();
      if (record?.outcome !== "completed") throw failure(sent.length + 1, response.status, text);
      sent.push({ ...scripted, outgoing: parseFields(outgoing.toString()) ?? {}, record });
      progress(sent.length);
    }
    return sent;
  } finally {
    await engine.close();
    rmSync(stateDir, { recursive: true });
  }
}

function failure(number: number, status: number, text: string): UserFacingError {
  // A refusal of a key tends to quote it.
  const message =
    status === 401 || status === 403
      ? "The key was refused."
      : string(fields(parseFields(text)?.error).message);
  return new UserFacingError(
    "upstream_failed",
    `Request ${number} did not complete (${status}), so no more were sent. ${message?.slice(0, 300) ?? ""}`,
  );
}
