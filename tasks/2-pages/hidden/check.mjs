import assert from "node:assert/strict";
import { paginate } from "./pages.mjs";

const five = [1, 2, 3, 4, 5];
assert.deepEqual(paginate(five, 2, 2), { items: [3, 4], page: 2, pages: 3, next: 3 });
assert.deepEqual(paginate(five, 9, 2), { items: [5], page: 3, pages: 3, next: null });
assert.deepEqual(paginate(five, 0, 2), { items: [1, 2], page: 1, pages: 3, next: 2 });
assert.deepEqual(paginate(five, 1, 5), { items: five, page: 1, pages: 1, next: null });
assert.deepEqual(paginate([], 1, 2), { items: [], page: 1, pages: 1, next: null });
