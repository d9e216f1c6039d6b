import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstatSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { DAEMON } from "../../tools/rig/client.ts";
import { HANG } from "../../tools/rig/fake/script.ts";
import { isAlive } from "../../tools/rig/processes.ts";
import { until } from "../../tools/rig/wait.ts";
import { onBench } from "../support/bench.ts";

function everythingIn(dir: string): string[] {
  return [dir, ...readdirSync(dir, { recursive: true, encoding: "utf8" }).map((name) => join(dir, name))];
}

onBench("sixteen starts that race share one daemon, also over a killed one's socket", async (bench) => {
  for (const _ of ["new journal", "after a kill"]) {
    const journal = bench.journal("raced");
    const clients = await Promise.all(Array.from({ length: 16 }, () => bench.connect({ journal })));
    const pids = new Set(clients.map(({ daemonPid }) => daemonPid));
    assert.equal(pids.size, 1);
    await until("the losers to exit", () => bench.box.daemons().length === 2);
    await bench.end(...pids);
  }
});

onBench("the daemon exits with its last client, or if its starter never comes, and leaves no socket", async (bench) => {
  const socket = readlinkSync(join(bench.journal(), "socket"));
  const second = await bench.connect();
  await bench.client.close();
  assert.equal((await second.call({ command: "status" })).text, "No subagents.");
  await second.close();
  await until("the daemon to exit", () => !isAlive(second.daemonPid));
  assert.throws(() => statSync(dirname(socket)), /ENOENT/);

  const args = ["serve", bench.box.agentDir, bench.journal()];
  assert.deepEqual(await once(spawn(DAEMON, args, { env: bench.box.env, stdio: "ignore" }), "exit"), [0, null]);
});

onBench("an agent directory may be longer than a socket's address", async (bench) => {
  const agentDir = join(bench.box.root, ...Array(4).fill("a long name é ".repeat(14)));
  mkdirSync(agentDir, { recursive: true });
  bench.client = await bench.connect({ agentDir, journal: join(agentDir, "subagents/journals/long") });
  const { child } = await bench.run([{ say: "one" }]);
  assert.ok(child.sessionFile?.startsWith(agentDir));
  assert.equal((await bench.run([{ say: "two" }], { resume: child.handle })).child.output, "two");
});

onBench("only the user can read what is stored, while a child's own files get the user's umask", async (bench) => {
  await bench.client.close();
  await until("the daemon to exit", () => bench.box.processes().length === 0);
  bench.client = await bench.connect({
    journal: bench.journal("lax"),
    wrapper: ["sh", "-c", 'umask 002; exec "$@"', "sh"],
  });
  await bench.run([{ shell: "touch made; echo" }, { stderr: "e" }, { say: "a" }, { say: "b", times: 1e5 }]);
  await bench.hung();
  const socketDir = dirname(readlinkSync(join(bench.journal("lax"), "socket")));
  const paths = [...everythingIn(join(bench.box.agentDir, "subagents")), socketDir];
  assert.ok(
    paths.some((path) => path.endsWith(".subagent-lock")) && paths.some((path) => path.endsWith("summary.json")),
  );
  for (const path of paths) {
    const stats = lstatSync(path);
    if (!stats.isSymbolicLink()) assert.equal(stats.mode & 0o777, stats.isDirectory() ? 0o700 : 0o600, path);
  }
  assert.equal(statSync(join(bench.box.cwd, "made")).mode & 0o777, 0o664);
});

onBench("the environment reaches the child and never the disk, nor do an unsaved child's words", async (bench) => {
  const env = { TOKEN: "secret-token", PI_SESSION_ID: "the-parent" };
  const saved = await bench.spawn([{ say: "public-answer" }, HANG], {}, { env });
  const { pid } = await bench.reached(saved, "never");
  const inherited = readFileSync(`/proc/${pid}/environ`, "utf8").split("\0");
  for (const entry of ["TOKEN=secret-token", "PI_SUBAGENT_DEPTH=1", `PI_SUBAGENT_RUN_ID=${saved.id}`]) {
    assert.ok(inherited.includes(entry), entry);
  }
  assert.ok(!inherited.includes("PI_SESSION_ID=the-parent"));
  await bench.stop(saved);

  const unsaved = await bench.spawn(
    [{ stderr: "secret-stderr" }, { gate: "go" }, { say: "secret-answer", stop: "error", error: "secret-error" }],
    { persist: false },
    { env },
  );
  await bench.client.call({ command: "steer", id: unsaved.handle, message: "secret-steer" });
  bench.open("go");
  assert.match((await bench.wait(unsaved)).text, /secret-error.*secret-stderr.*secret-answer/s);
  const files = everythingIn(bench.box.agentDir).filter((path) => lstatSync(path).isFile());
  const holding = (words: string) => files.filter((file) => readFileSync(file).includes(words));
  assert.notDeepEqual(holding("public-answer"), []);
  assert.deepEqual(holding("secret-"), []);
});
