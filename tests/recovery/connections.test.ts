import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, readdirSync, readlinkSync } from "node:fs";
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

onBench("a request that cannot be read costs only its own connection", async (bench) => {
  const child = await bench.hung();
  const cases: [string | Buffer, RegExp][] = [
    ["not json\n", /cannot read a request/],
    [Buffer.from([0xff, 0, 0xfe, 10]), /cannot read a request/],
    [`${"[".repeat(100_000)}\n`, /cannot read a request/],
    [line({ type: "dance" } as unknown as Request), /unknown variant `dance`/],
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
  execFileSync("prlimit", [`--pid=${pid}`, `--nofile=${most}`]);
  const crowd = await Promise.all(Array.from({ length: 40 }, () => bare(bench)));
  await until("the descriptors to run out", () => open() >= most);
  assert.equal(verdict(await bench.client.status(child.handle)), "running");
  for (const socket of crowd) socket.destroy();
  bench.client = await bench.connect({ id: bench.client.id });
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
