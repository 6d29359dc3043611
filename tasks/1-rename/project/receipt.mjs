import { calc, calcTax } from "./order.mjs";

export function receipt(items, rate) {
  return `Total: ${((calc(items) + calcTax(items, rate)) / 100).toFixed(2)}`;
}
