// A seeded, bounded run of two real proxies on loopback, under every fault at once. It needs Linux.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { ROOT } from "../../test/hosts/programs.ts";
import { start } from "../../test/support/process.ts";
import { redisServer } from "../../test/support/redis.ts";
import { seeded } from "../bench/conversation.ts";
import { median, table } from "../bench/figures.ts";
import { agent, send } from "./client.ts";
import { newConversation, nextStep } from "./conversation.ts";
import { createOracle } from "./oracle.ts";
import { printFailures } from "./print-failures.ts";
import { JEV_KEY, startServices, USERS } from "./services.ts";

const { values: flags } = parseArgs({
  options: {
    requests: { type: "string", default: "100000" },
    seed: { type: "string", default: "1" },
    redis: { type: "boolean" },
  },
});
const REQUESTS = Number(flags.requests);
const CONVERSATIONS = 200;

const folder = mkdtempSync(join(tmpdir(), "jev-soak-"));
const oracle = createOracle();
const services = await startServices(oracle);
const redis = flags.redis ? await redisServer(folder) : undefined;

const outages = [];
const seconds = (ms) => (ms / 1000).toFixed(2);

async function launch() {
  const env = {
    JEV_PORT: "0",
    JEV_API_KEY: JEV_KEY,
    JEV_BASE_URL: services.jev.url,
    JEV_STATE_DIR: folder,
    JEV_STORE_URL: redis?.url,
    UPSTREAM_BASE_URL: services.upstream.url,
    UPSTREAM_HEADER_TIMEOUT_MS: "5000",
    UPSTREAM_IDLE_TIMEOUT_MS: "5000",
  };
  const started = start(process.execPath, [join(ROOT, "bin/cli.js")], { cwd: folder, env });
  const [, url] = await started.printed(/"url":"([^"]+)"/);
  createInterface(started.child.stdout.removeAllListeners("data")).on("line", (line) => {
    oracle.scan("stdout", line);
    if (line.endsWith("}")) oracle.logged(JSON.parse(line));
  });
  // On a starved machine a store can miss its deadline with no help from us. That is an outage too, and counted.
  started.child.stderr.on("data", (text) => {
    const trouble = /state cannot be (read|saved)/.exec(text)?.[1];
    if (!trouble || outages.some(({ kind, until }) => kind && until > performance.now())) return;
    oracle.count("store outages that were not injected");
    outages.push({ kind: trouble === "read" ? "read" : "write", until: performance.now() + 2000 });
  });
  return Object.assign(started, { url, killed: false });
}

const proxies = [await launch(), await launch()];
const everStarted = [...proxies];
let begun = 0;

async function converse(number) {
  const random = seeded(Number(flags.seed) * 7919 + number * 104_729);
  const user = USERS[number % USERS.length];
  // Some clients name their conversations, and some do not.
  const sendsSession = number % 3 === 0;
  let conversation;
  for (let count = 0; begun < REQUESTS || faultsLeft > 0; count++) {
    begun++;
    const id = `${number}-${count}`;
    if (!conversation || conversation.isOver || conversation.input.length > 80)
      conversation = newConversation(user, sendsSession && id);
    const step = nextStep(conversation, id, random);
    const proxy = [proxies[count % 2], proxies[0]].find(({ killed }) => !killed);
    await play(step, conversation, proxy);
  }
}

async function play(step, conversation, proxy) {
  const { id } = step;
  const from = performance.now();
  services.open.set(id, step);
  services.verdicts.set(id, step.verdict);
  const result = await send(proxy.url, step, () => oracle.clientLeaves(id));
  services.open.delete(id);
  conversation.answered = result.status === 200 && !result.error;
  if (conversation.answered) conversation.signature = step.signature;
  const outage = outages.find(({ kind, until }) => kind && until > from)?.kind;
  const circumstances = [
    `${step.kind} of ${conversation.input.length} items to proxy ${everStarted.indexOf(proxy)}`,
    `${seconds(from)} to ${seconds(performance.now())} s`,
    ...Object.entries({ ...step.faults, outage, error: result.error }).flatMap(([name, value]) =>
      value ? `${name}: ${value}` : [],
    ),
  ].join(", ");
  oracle.ended(step, result, conversation, { outage, proxy, circumstances });
}

async function outage(kind, begin, end) {
  const entry = { kind, until: Number.POSITIVE_INFINITY };
  outages.push(entry);
  await begin();
  await sleep(2000);
  await end();
  // A store is opened or connected again after a pause.
  entry.until = performance.now() + 2000;
}

/** A limit of one byte on file size makes every write fail, as a full disk does. */
const limitFiles = (limit) =>
  proxies.map(({ child }) => execFileSync("prlimit", ["--pid", `${child.pid}`, `--fsize=${limit}:`]));

const redisRestart = () => outage("read", redis.close, redis.start);

const FAULTS = [
  async function classifierOutage() {
    services.state.classifierDown = true;
    await sleep(5000);
    services.state.classifierDown = false;
  },
  async function kill() {
    proxies[1].killed = true;
    await proxies[1].stop();
    proxies[1] = await launch();
    everStarted.push(proxies[1]);
  },
  function fullDisk() {
    return outage(
      redis ? undefined : "write",
      () => limitFiles(1),
      () => limitFiles("unlimited"),
    );
  },
  ...(redis ? [redisRestart] : []),
];

/** A fast machine sends some more requests, so that every fault meets traffic. */
let faultsLeft = FAULTS.length;

async function injectFaults() {
  for (const [index, fault] of FAULTS.entries()) {
    while (begun < (REQUESTS * (index + 1)) / (FAULTS.length + 2)) await sleep(20);
    await fault();
    faultsLeft--;
    console.error(`${seconds(performance.now())} s, ${begun} of ${REQUESTS} requests: ${fault.name} is over`);
  }
}

const proc = `/proc/${proxies[0].child.pid}`;
const megabytesInUse = () => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`${proc}/status`, "utf8"))[1]) / 1024;

/** The run's requests are too small to show in memory if they were kept, so large ones follow it. */
async function checkRequestsAreFreed() {
  const [count, megabytes] = [400, 2];
  const before = megabytesInUse();
  const random = seeded(1);
  for (let number = 0; number < count; number++) {
    const conversation = newConversation(USERS[0], `large-${number}`);
    conversation.input[0].content = "x".repeat(megabytes << 20);
    await play(
      { ...nextStep(conversation, `${CONVERSATIONS}-${number}`, random), faults: {} },
      conversation,
      proxies[0],
    );
  }
  const grown = Math.round(megabytesInUse() - before);
  console.error(`${count * megabytes} MB of large requests took ${grown} MB more memory`);
  oracle.check(grown < (count * megabytes) / 2, "requests stay in memory");
}

const samples = [];
const sampler = setInterval(() => {
  samples.push({
    part: Math.min(4, Math.floor((5 * begun) / REQUESTS)),
    megabytes: megabytesInUse(),
    descriptors: readdirSync(`${proc}/fd`).length,
  });
}, 100);

try {
  await Promise.all([
    injectFaults(),
    ...Array.from({ length: CONVERSATIONS }, (_, number) => converse(number)),
  ]);
  clearInterval(sampler);
  await checkRequestsAreFreed();
} finally {
  clearInterval(sampler);
  agent.destroy();
  await Promise.all(proxies.map((proxy) => proxy.stop("SIGTERM")));
  await Promise.all([services.close(), redis?.close()]);
}

oracle.finish();
for (const { child } of proxies) oracle.check(child.exitCode === 0, "3: a proxy did not stop cleanly");
for (const { stderr } of everStarted) oracle.scan("stderr", stderr);
oracle.check(proxies[0].stderr.includes("cannot be written"), "the disk never filled");
for (const file of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) =>
  each.isFile(),
)) {
  oracle.scan(file.name, readFileSync(join(file.parentPath, file.name), "latin1"));
}
rmSync(folder, { recursive: true });

const fifths = (name) =>
  [0, 1, 2, 3, 4].map((part) =>
    Math.round(median(samples.filter((each) => each.part === part).map((each) => each[name]))),
  );
const [memory, descriptors] = [fifths("megabytes"), fifths("descriptors")];
// At most one connection each to the client, the classifier and the upstream for a conversation.
oracle.check(descriptors[4] < 3 * CONVERSATIONS + 50, "descriptors leak");
table("Counts", [["What", "Times"], ...Object.entries(oracle.counts).sort()]);
table("The proxy that is never killed, in each fifth of the run", [
  ["", 1, 2, 3, 4, 5],
  ["Memory, MB", ...memory],
  ["Descriptors", ...descriptors],
]);
printFailures(oracle);
process.exitCode = oracle.failures.length > 0 ? 1 : 0;
