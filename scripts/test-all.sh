#!/usr/bin/env bash
# What a release must pass beyond .ci/run. Start it with `npm run test:all`.
set -euo pipefail

JEV_TEST_ALL=1 vitest run
# The oldest Node that the command supports differs from 24 in its SQLite, its zlib and more.
"$(node test/support/tools.ts node nodejs=22.19)" node_modules/vitest/vitest.mjs run --project unit
node scripts/soak/main.ts --requests 6000 --redis
