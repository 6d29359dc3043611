import { expect, test } from "vitest";
import { RejectedRequestError } from "../../src/errors.ts";
import { errorResponse } from "../../src/hosts/fetch/error-response.ts";

test("a message goes out as it was written", async () => {
  const message = 'Unknown option "rate_limit", at byte 15003.';
  const { error } = await errorResponse(new RejectedRequestError("invalid", message)).json();
  expect(error.message).toBe(message);
});

test("a client that retries a lasting error is spared the waits, and one that meets an overload is not", () => {
  const wait = (status) =>
    errorResponse(new RejectedRequestError("code", "No.", status)).headers.get("retry-after-ms");
  expect([wait(400), wait(503)]).toEqual(["0", null]);
});
