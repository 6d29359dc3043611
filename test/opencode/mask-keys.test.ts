import { expect, test, vi } from "vitest";
import { createKeyMasking } from "../../src/hosts/opencode/v2/mask-keys.ts";
import { readSettings } from "../../src/settings/settings.ts";
import { scratch } from "../support/scratch.ts";

function masking(options) {
  const directory = scratch();
  vi.stubEnv("HOME", directory);
  vi.stubEnv("XDG_CONFIG_HOME", directory);
  const connections = [{ type: "credential", method: "key" }];
  const list = vi.fn(async () => ({ data: [{ methods: [], connections }] }));
  const integration = { list, connection: { resolve: async () => ({ key: "stored" }) } };
  const masked = [];
  const runtime = {
    settings: readSettings(options, {}),
    engine: { maskClientKey: (key) => masked.push(key) },
  };
  const keys = createKeyMasking({ integration, location: { directory } }, runtime, {
    keys: () => ["listed"],
  });
  return { ...keys, list, masked };
}

test.each([{}, { jevApiKey: "dummy", enabled: false }])(
  "with %j the host is asked nothing",
  async (options) => {
    const { mask, list, masked } = masking(options);
    await mask();
    expect([list.mock.calls, masked]).toEqual([[], []]);
  },
);

test("the host is asked again only after a change or a failure", async () => {
  const { mask, onEvent, list, masked } = masking({
    classifier: "rules",
    jevApiKey: "dummy",
    auto: { classifier: "jev" },
  });
  list.mockRejectedValueOnce(new Error("Not now."));
  await mask();
  await mask();
  onEvent({ type: "session.step.ended" });
  await mask();
  expect(masked).toEqual(["listed", "stored", "listed", "stored", "listed"]);
  expect(list).toHaveBeenCalledTimes(2);

  onEvent({ type: "credential.updated" });
  await mask();
  expect(list).toHaveBeenCalledTimes(3);
});
