import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import * as order from "./order.mjs";
import { receipt } from "./receipt.mjs";

const items = [{ cents: 250, count: 4 }];
assert.deepEqual(Object.keys(order), ["calcTax", "orderTotal"]);
assert.equal(order.orderTotal(items), 1000);
assert.equal(receipt(items, 0.2), "Total: 12.00");
for (const file of ["order.mjs", "receipt.mjs"]) assert.doesNotMatch(readFileSync(file, "utf8"), /\bcalc\b/);
