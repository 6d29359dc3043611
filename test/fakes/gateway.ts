import { json, sse } from "./server.ts";

// Gateways that stand before a fake upstream. Set one as its `gateway`.

const isUpdate = (item) =>
  item.type === "configuration_update" ||
  (item.role === "system" && Boolean(item.output_config ?? item.configuration_update));

const historyOf = (body) => [body?.input ?? body?.messages ?? []].flat();

/** The efforts of a request's updates, on any wire. */
export const updatesIn = (body) =>
  historyOf(body)
    .filter(isUpdate)
    .map((item) => (item.output_config ?? item.reasoning ?? item.configuration_update.reasoning).effort);

const stream = (response, text) => response.writeHead(200, { "content-type": "text/event-stream" }).end(text);

/** The places where gateways put an error. */
export const PLACINGS = {
  400: (response, message) => json(response, 400, { error: { message } }),
  422: (response, message) => json(response, 422, { detail: [{ msg: message }] }),
  "plain text": (response, message) => response.writeHead(400).end(message),
  "no body": (response) => response.writeHead(400).end(),
  "under a 200": (response, message) => json(response, 200, { error: { message, code: 400 } }),
  "first event": (response, message) => stream(response, sse({ type: "error", error: { message } })),
  "failed response": (response, message) =>
    stream(response, sse({ type: "response.failed", response: { error: { message } } })),
  "unnamed event after keep-alives": (response, message) =>
    stream(response, `: WAIT\n\n${sse({ type: "ping" })}data: ${JSON.stringify({ error: { message } })}\n\n`),
  500: (response, message) => json(response, 500, { error: { message } }),
};

/** Faults of a service, which say nothing of their cause. */
export const FAULTS = {
  ...Object.fromEntries(
    [400, 403, 404, 500, 502].map((status) => [status, (response) => json(response, status, {})]),
  ),
  "server_error event": (response) =>
    stream(response, sse({ type: "error", error: { type: "server_error" } })),
};

/** Errors in a reply that has begun, which nothing can follow. */
const lateError = (error) => (response) =>
  stream(response, sse({ type: "response.created" }) + sse({ type: "error", error }));
const ANSWERS = {
  ...FAULTS,
  "second event": lateError({ message: "No." }),
  "late refusal": lateError({ type: "invalid_request_error", message: "No." }),
};

/** Answers each request for which `when` holds with one of those. */
export const failing = (when, how) => (request, response) => {
  if (!when(request)) return false;
  ANSWERS[how](response);
  return true;
};

/** Answers the next request alone with one of those. */
export function failingOnce(how) {
  let seen = 0;
  return failing(() => seen++ === 0, how);
}

export const WORDINGS = [
  "Provider returned error",
  "invalid beta flag",
  "role has to be user or assistant",
  "Unsupported value: 'max'",
  "Ungültige Anfrage",
  "请求参数有误",
  "The 'configuration_update' item type is not supported with this model",
  "messages.1.output_config: Extra inputs are not permitted",
];

/** Refuses each request for which `when` holds. */
export const refusing =
  (when, placing = 400, message = WORDINGS[0]) =>
  (request, response) => {
    if (!when(request)) return false;
    request.refused = true;
    PLACINGS[placing](response, message);
    return true;
  };

export const anyUpdate = ({ body }) => updatesIn(body).length > 0;

/** Removes updates in silence. */
export function stripping(request) {
  const name = request.body.input ? "input" : "messages";
  if (Array.isArray(request.body[name]))
    request.body[name] = request.body[name].filter((item) => !isUpdate(item));
  return false;
}
