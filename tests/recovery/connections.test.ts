import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, existsSync, readdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { createConnection, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Message, Request } from "../../extension/wire.ts";
import { fakeHost } from "../../tools/rig/fake/host.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";

const NOBODY = 65534;
const line = (request: Request) => `${JSON.stringify({ id: randomUUID(), request })}\n`;
const address = (bench: Bench) => readlinkSync(join(bench.journal(), "socket"));

/** A connection that has not said hello. */
async function bare(bench: Bench): Promise<Socket> {
  const socket = createConnection(address(bench));
  await once(socket, "connect");
  return socket.on("error", () => {});
}

onBench("bytes that are no request cost only their own connection", async (bench) => {
  const child = await bench.hung();
  const cases: [string | Buffer, RegExp][] = [
    ["not json\n", /cannot be read/],
    [Buffer.from([0xff, 0, 0xfe, 10]), /cannot be read/],
    [`${"[".repeat(100_000)}\n`, /request/],
    [`${"x".repeat(2 ** 26 + 1)}\n`, /67108865 bytes long/],
  ];
  for (const [bytes, reason] of cases) {
    const broken = await bench.connect();
    broken.socket.write(bytes);
    await broken.closed;
    assert.match(String(broken.fatal), reason);
  }
  assert.equal(verdict(await bench.client.status(child.handle)), "running");
});

onBench("an unknown or oversized request is refused, and the client's children work on", async (bench) => {
  const child = await bench.hung();
  const cases: [unknown, string][] = [
    [{ type: "dance" }, "unsupported"],
    [{ type: "cancel", call: 7 }, "unsupported"],
    [{ type: "post", message: "x".repeat(2 ** 26) }, "invalid"],
    [{ type: "call", args: JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`) }, "invalid"],
  ];
  for (const [request, code] of cases) {
    const reply = await bench.client.send(request as Request);
    assert.equal(reply.type === "refused" && reply.code, code);
  }
  assert.equal(verdict(await bench.client.status(child.handle)), "running");
});

onBench("a client without a session file takes back no collection and no charge", async (bench) => {
  const { child } = await bench.run([{ say: "done" }]);
  await bench.record(child);
  const { inbox, uncharged } = await (await bench.connect()).snapshot();
  assert.deepEqual([inbox, uncharged], [[], []]);
  const emptied = await (await bench.connect({ ledger: { collected: [], charged: [] } })).snapshot();
  assert.deepEqual([emptied.inbox, emptied.uncharged], [[child.handle], [child.handle]]);
});

onBench("stop, cancel and disconnect do not wait for a launch that hangs in git", async (bench) => {
  const [entered, release] = [join(bench.box.root, "entered"), join(bench.box.root, "release")];
  const git = bench.box.write("bin/git", `#!/bin/sh\necho >>${entered}\nuntil [ -e ${release} ]; do sleep 0.05; done`);
  chmodSync(git, 0o755);
  const env = { PATH: `${dirname(git)}:${bench.box.env.PATH}` };
  const hang = async (id: string) => {
    rmSync(entered, { force: true });
    const reply = bench.client.attempt({ command: "spawn", prompt: script([HANG]), isolation: "auto" }, { id, env });
    await until("git to be asked", () => existsSync(entered));
    return { reply };
  };
  const [first, second, id] = [await bench.hung(), await bench.hung(), randomUUID()];
  const { reply } = await hang(id);
  assert.equal(verdict((await bench.stop(first)).child), "cancelled cancelled stop");
  await bench.client.send({ type: "cancel", call: id });
  assert.deepEqual(await reply, { ...(await reply), type: "refused", code: "conflict" });

  (await hang(randomUUID())).reply.catch(() => {});
  const watcher = await bench.connect();
  await bench.client.close();
  bench.client = watcher;
  await bench.once(second, ({ state }) => state.cause === "parent_lost");
  writeFileSync(release, "");
  assert.equal((await watcher.snapshot()).children.length, 2);
});

onBench("Escape stops a detached child that was launched before a reload", async (bench) => {
  const [child, earlier] = [await bench.hung([], { detach: true }), bench.client];
  bench.client = await bench.connect();
  await earlier.close();
  await until("the child to be inherited", () => bench.client.inbox.stillRunning.length > 0);
  await bench.client.send({ type: "halt" });
  assert.equal((await bench.wait(child)).child.state.cause, "abort");
});

onBench(
  "a queued launch outlasts its daemon, and starts once its parent has supplied the environment",
  async (bench) => {
    bench.settings({ maxRunning: 1 });
    const running = await bench.hung();
    const queued = await bench.spawn([{ say: "later" }], { tools: ["bash"], model: "fake/thinker" });
    const unsaved = await bench.spawn([{ say: "never" }], { persist: false });
    await bench.end(bench.client.daemonPid);
    bench.client = await bench.connect({ id: bench.client.id, host: fakeHost(bench.box) });
    const { child } = await bench.wait(queued);
    assert.deepEqual([child.output, child.tools, child.model], ["later", ["bash"], "fake/thinker"]);
    assert.equal(bench.deeds("task", queued).length, 1);
    for (const lost of [running, unsaved]) assert.equal((await bench.wait(lost)).child.state.cause, "daemon_lost");
  },
);

onBench("nothing starts for another version, before a hello, or from half a request", async (bench) => {
  const before = await bench.client.snapshot();
  const args = { command: "spawn", prompt: script([HANG]) };
  const launch = line({ type: "call", args, host: fakeHost(bench.box) });
  const session = { id: "s", cwd: "/", file: null };
  const hello = line({ type: "hello", protocol: 999, client: randomUUID(), session, handleFloor: 0 });
  const socket = await bare(bench);
  for (const [request, reason] of [
    [hello, /daemon is from version.*\nhint: /],
    [launch, /has not said hello\nhint: /],
  ] as const) {
    socket.write(request);
    const message: Message = JSON.parse(String(await once(socket, "data")));
    assert.match(message.type === "reply" && message.reply.type === "refused" ? message.reply.message : "", reason);
  }
  socket.destroy();
  assert.deepEqual(await bench.client.snapshot(), before);

  const torn = await bench.connect();
  torn.socket.end(launch.slice(0, -10));
  await torn.closed;
  assert.deepEqual((await bench.client.snapshot()).children, []);
});

onBench("a client that stops reading holds up nobody, and then gets every answer", async (bench) => {
  const { child } = await bench.run([{ say: "x", times: 40_000 }]);
  const stalled = await bench.connect();
  stalled.socket.pause();
  const answers = Array.from({ length: 50 }, () => stalled.status(child.handle));
  assert.equal((await bench.run([{ say: "through" }])).child.output, "through");
  stalled.socket.resume();
  for (const { output } of await Promise.all(answers)) assert.equal(output.length, 40_000);
});

onBench("more connections than the daemon has descriptors for wait their turn", async (bench) => {
  const [child, pid] = [await bench.hung(), bench.client.daemonPid];
  const open = () => readdirSync(`/proc/${pid}/fd`).length;
  const most = open() + 20;
  const limitTo = (soft: number) => execFileSync("prlimit", [`--pid=${pid}`, `--nofile=${soft}:`]);
  limitTo(most);
  const crowd = await Promise.all(Array.from({ length: 40 }, () => bare(bench)));
  await until("the descriptors to run out", () => open() >= most);
  assert.equal(verdict(await bench.client.status(child.handle)), "running");
  for (const socket of crowd) socket.destroy();
  bench.client = await bench.connect({ id: bench.client.id });
  await bench.stop(child);
  // Starting a child takes descriptors too, and the crowd's may not all be closed yet.
  limitTo(1024);
  assert.equal((await bench.run([{ say: "ok" }])).child.output, "ok");
});

onBench(
  "another user gets no answer, even where the permissions have been opened",
  async (bench) => {
    const socket = address(bench);
    const ask = `
      const [uid, path, request] = process.argv.slice(1);
      process.setuid(Number(uid));
      const socket = require("node:net").createConnection(path, () => socket.write(request, () => console.log("in")));
      socket.on("data", () => console.log("answered") || socket.destroy());
      socket.on("error", ({ code }) => code === "EACCES" && console.log("kept out"));`;
    const askAs = async (uid: number) =>
      (await promisify(execFile)(process.execPath, ["-e", ask, `${uid}`, socket, line({ type: "snapshot" })])).stdout;
    for (const dir of [bench.box.root, dirname(dirname(socket))]) chmodSync(dir, 0o755);
    assert.equal(await askAs(NOBODY), "kept out\n");
    for (const path of [dirname(socket), socket]) chmodSync(path, 0o777);
    assert.deepEqual([await askAs(NOBODY), await askAs(0)], ["in\n", "in\nanswered\n"]);
  },
  process.getuid?.() !== 0 && "only root can act as another user",
);
