export function orderTotal(items) {
  return items.reduce((sum, { cents, count }) => sum + cents * count, 0);
}

export function calcTax(items, rate) {
  return Math.round(orderTotal(items) * rate);
}
