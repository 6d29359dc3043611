const EFFORTS = ["low", "medium", "high", "xhigh", "max"];
const TAKES_NONE = ["gpt-6-sol", "gpt-6-luna", "gpt-6.1-terra"];
const TAKES_UPDATES = /gpt-[6-9]|^our-deployment$/;

export const isUpdate = (item) => item?.type === "configuration_update";

export const itemsOf = (body) =>
  typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.input ?? []);

/** The effort that governs the reply. */
export const effortOf = (body, items = itemsOf(body)) =>
  items.findLast((item) => isUpdate(item) && item.reasoning?.effort)?.reasoning.effort ??
  body.reasoning?.effort;

const unsupported = (what) => ({
  message: `The 'configuration_update' item type is not supported with ${what}.`,
});

/** Why the Responses API would answer 400, if it would. `items` includes any stored history. */
export function validationError(body, items = itemsOf(body)) {
  if (typeof body?.model !== "string")
    return { message: "Missing required parameter: 'model'.", param: "model" };
  const updates = items.filter(isUpdate);
  if (TAKES_UPDATES.test(body.model)) {
    const offered = TAKES_NONE.includes(body.model) ? ["none", ...EFFORTS] : EFFORTS;
    const wrong = [body, ...updates]
      .map((each) => each.reasoning?.effort)
      // Codex sends its persistent mode as the request-level effort "disabled".
      .find((each, index) => each && !offered.includes(each) && (index > 0 || each !== "disabled"));
    if (wrong)
      return {
        message: `Unsupported value: '${wrong}' is not supported with this model.`,
        param: "reasoning.effort",
      };
  }
  const trigger = items.findIndex((item) => item.type === "compaction_trigger");
  if (trigger !== -1 && trigger !== items.length - 1) {
    return { message: "The 'compaction_trigger' item must be the final input item." };
  }
  if (updates.length === 0) return undefined;

  if (!TAKES_UPDATES.test(body.model)) return unsupported("this model");
  if (body.reasoning?.mode === "pro" || body.model.endsWith("-pro"))
    return unsupported("pro or tournament models");
  if (body.truncation === "auto") return unsupported("automatic truncation");
  if (updates.some((item) => !item.reasoning && !item.text && !item.tools)) {
    return { message: "A 'configuration_update' item needs at least one setting." };
  }
  if (items.some((item, index) => isUpdate(item) && isUpdate(items[index + 1]))) {
    return { message: "Consecutive 'configuration_update' items are not allowed." };
  }
  if (items.findLastIndex(isUpdate) < items.findLastIndex((item) => item.type === "compaction")) {
    const param = `input[${items.findLastIndex(isUpdate)}].type`;
    return { ...unsupported("compaction without a subsequent configuration update"), param };
  }
  return undefined;
}
