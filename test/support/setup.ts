import * as fc from "fast-check";

fc.configureGlobal({ seed: Number(process.env.SEED ?? 20270102), numRuns: Number(process.env.RUNS ?? 200) });

// The developer's own settings and keys must not reach the code under test.
for (const name of Object.keys(process.env)) {
  if (/^(?:JEV_|OPENAI_|TYPESAFE_|UPSTREAM_)|_proxy$/i.test(name)) delete process.env[name];
}
