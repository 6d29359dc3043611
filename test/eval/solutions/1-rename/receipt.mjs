import { calcTax, orderTotal } from "./order.mjs";

export function receipt(items, rate) {
  return `Total: ${((orderTotal(items) + calcTax(items, rate)) / 100).toFixed(2)}`;
}
