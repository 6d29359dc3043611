import { json, sse } from "../../test/fakes/server.ts";
import { effortIn, isFromModel } from "./wires.ts";

/** What the gateway in front of a user does with updates. Users take these in turn. */
export const GATEWAYS = [
  { kind: "passes updates" },
  { kind: "refuses all updates" },
  { kind: "passes updates" },
  { kind: "refuses one effort", effort: "low" },
  { kind: "refuses some new efforts" },
  { kind: "passes updates" },
  { kind: "refuses one effort", effort: "high" },
  { kind: "strips updates" },
];

export const WORDINGS = [
  "Provider returned error",
  "Unsupported value: 'effort'",
  "role has to be user or assistant",
  "请求参数无效",
  "The 'configuration_update' item type is not supported with this model.",
];

const errorOf = (message) => ({ type: "error", error: { type: "invalid_request_error", message } });

/** The ways in which a refusal can arrive. */
export const PLACINGS = {
  "a 400": (response, message) => json(response, 400, errorOf(message)),
  "a 422": (response, message) => json(response, 422, { detail: message }),
  "a 500": (response, message) => json(response, 500, { error: { message } }),
  "an empty body": (response) => response.writeHead(400).end(),
  "an error under a 200": (response, message) => json(response, 200, { error: { message } }),
  "a first event": (response, message) =>
    response.writeHead(200, { "content-type": "text/event-stream" }).end(sse(errorOf(message))),
};

/** `unlucky` is true for the few steps on which a gateway that refuses only now and then does so. */
export function refuses({ gateway: { kind, effort }, wire }, body, unlucky) {
  const items = body[wire.list];
  const effortsIn = (some) => some.filter(wire.isUpdate).map(effortIn);
  if (kind === "refuses all updates") return items.some(wire.isUpdate);
  if (kind === "refuses one effort") return effortsIn(items).includes(effort);
  const answered = effortsIn(items.slice(0, items.findLastIndex(isFromModel) + 1));
  const hasNewEffort = effortsIn(items).some((each) => each !== "medium" && !answered.includes(each));
  return kind === "refuses some new efforts" && unlucky && hasNewEffort;
}

/** The request that the model gets. */
export const forwarded = ({ gateway, wire }, body) =>
  gateway.kind === "strips updates"
    ? { ...body, [wire.list]: body[wire.list].filter((item) => !wire.isUpdate(item)) }
    : body;
