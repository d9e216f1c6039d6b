// The hints that a child gets: as a lead, about its messages and result, and in a gated role.

import assert from "node:assert/strict";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { GateTool } from "../../extension/wire.ts";
import { until } from "../../tools/rig/wait.ts";
import { log } from "../inspect/scenes.ts";
import { type Bench, onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";
import { team } from "../teams/cast.ts";
import {
  adviceIn,
  after,
  answerOf,
  eachAs,
  first,
  follow,
  instead,
  RUN,
  role,
  type Send,
  succeeds,
  toolOf,
} from "./follow.ts";

function cast(bench: Bench, settings: object = {}): void {
  for (const [path, content] of Object.entries(team(settings))) bench.box.write(path, content);
}

const calls =
  (puppet: Puppet): Send =>
  async (call) =>
    answerOf(await puppet.take({ call }));
const messages =
  (puppet: Puppet): Send =>
  async (message) =>
    answerOf(await puppet.take({ message }));

/** The child ends with a report of its own, which reaches its parent. */
function byItself(bench: Bench, puppet: Puppet) {
  return instead(async () => {
    await puppet.finish("My own report.");
    const result = await bench.wait(puppet.child);
    assert.match(result.text, /My own report/);
    return result;
  });
}

onBench("hints for a lead", async (bench) => {
  cast(bench, { maxRunning: 2 });
  role(bench.box, "lead", "tools: read\nspawn: talker, careful, gated");
  role(bench.box, "gated", "gated: true");
  role(bench.box, "careful", "tools: read");
  const foreign = bench.box.write("foreign.jsonl", "");
  const lead = await Puppet.spawn(bench, { agent: "lead" });
  const without = (field = "") => ({ [field]: undefined });
  let own: Puppet;
  const spawnOne = async () => {
    own = await lead.spawn({ agent: "talker" });
  };
  await follow(calls(lead), { ...RUN, agent: "talker" }, [
    [{ agent: "talkative" }, "set agent to another role", { agent: "talker" }],
    [{ agent: "scout" }, "set agent to one of {}", (list) => eachAs("agent", list)],
    [{ model: "fake/thinker" }, "leave {} out", without],
    [{ cwd: ".." }, "leave {} out", without],
    [{ trustProject: true }, "leave {} out", without],
    [{ detach: true }, "leave {} out", without],
    [{ resume: foreign }, "leave {} out", without],
    [
      after(() => role(bench.box, "careful", "gated: true"), { agent: "careful" }),
      "choose another role",
      { agent: "talker" },
    ],
    [after(spawnOne), "do the work yourself, or wait for one of yours to end", first(() => own.finish())],
    [after(() => bench.hung()), "do the work yourself", byItself(bench, lead)],
  ]);
  const leaf = await Puppet.spawn(bench, {});
  await follow(calls(leaf), RUN, [[{}, "do the work yourself", byItself(bench, leaf)]]);
});

onBench("hints about messages", async (bench) => {
  cast(bench, { mailboxCapacity: 1, maxMessageChars: 20 });
  const talker = () => Puppet.spawn(bench, { agent: "talker" });
  const [a, b, c] = [await talker(), await talker(), await talker()];
  const [fromA, fromB, send] = [messages(a), messages(b), toolOf(bench)];
  const parentReads = () => {
    const letters = bench.client.inbox.letters.map(({ id }) => id);
    return bench.client.send({ type: "record", seen: { collected: [], charged: [], letters } });
  };
  const waits = (puppet: Puppet, message: object) => async () => {
    puppet.begin({ message: { ...message, wait: true } });
    await until(
      "the wait",
      async () => (await log(bench.box, "--kind", "wait_started", "--child", puppet.handle)).length,
    );
  };
  await follow(fromA, { text: "Hello." }, [
    [{ text: undefined }, "give text, or wait: true to only receive", { text: "Hello." }, { wait: true, timeoutMs: 1 }],
    [{}, "let it catch up, or say it in your report", first(parentReads)],
    [after(parentReads, { to: "nobody" }), "choose from {}", (list) => eachAs("to", list)],
    [{ to: b.handle }, "let it catch up", first(() => b.hear(1))],
    [
      after(parentReads, { text: "x".repeat(21) }),
      "shorten it, or put the material in a file and name the file",
      { text: "See notes.txt." },
    ],
  ]);
  await follow(send, { command: "steer", id: c.handle, message: "Go on." }, [
    [{}, "let it catch up, or stop it", first(() => c.hear(1)), instead(() => send({ command: "stop", id: c.handle }))],
  ]);

  await b.hear(2);
  await waits(b, { to: a.handle, text: "Which one?" })();
  await follow(fromB, {}, [
    [
      { to: "parent", text: "Hm.", wait: true },
      "make one call that waits at a time",
      async () => {
        await parentReads();
        return { wait: false };
      },
    ],
  ]);
  await follow(fromA, { to: b.handle, text: "This one." }, [
    [{ wait: true }, "nothing was sent; first answer {}, without wait", (to) => ({ to, wait: undefined })],
    [{ to: c.handle }, "go on without it", byItself(bench, a)],
  ]);

  const silent = await Puppet.spawn(bench, {});
  await follow(messages(silent), {}, [[{ text: "Hello." }, "say it in your report", byItself(bench, silent)]]);

  await parentReads();
  b.begin({ message: { text: "Shall I?", wait: true } });
  const question = await until("the question", () => bench.client.inbox.letters.find(({ text }) => /Shall/.test(text)));
  await parentReads();
  const [command] = adviceIn(question.text, "It is waiting for your answer: write to it with {}.");
  const { text } = await send({ command: "wait", id: b.handle });
  assert.deepEqual(adviceIn(text, "is waiting for your answer. Write to it with {}, or stop it."), [command]);
  await succeeds(send({ command, id: b.handle, message: "You shall." }));
  await until("the answer", () => bench.deeds("handed", b.child).some((it) => it.text.includes("You shall.")));
});

onBench("hints about a structured result", async (bench) => {
  const puppet = await Puppet.spawn(bench, { resultSchema: { type: "string" } });
  const submit: Send = async (args) =>
    answerOf(await puppet.take({ ask: { type: "submitResult", value: 7, ...args } }));
  await follow(submit, {}, [[{}, "correct it, and call submit_result again", { value: "seven" }]]);
});

onBench("the hint for a gated role that has stated all that it may", async (bench) => {
  role(bench.box, "careful", "gated: true");
  const args = { evidence: [{ kind: "file_contains", path: "notes.txt", text: "old" }] };
  const ask = { type: "gate", tool: "hypothesize", args } as const;
  const puppet = await Puppet.of(bench, await bench.spawn([...Array(256).fill({ ask }), "obey"], { agent: "careful" }));
  await follow(async () => answerOf(await puppet.take({ ask })), {}, [
    [{}, "report what is left", byItself(bench, puppet)],
  ]);
});

onBench("hints for a gated role", async (bench) => {
  role(bench.box, "careful", "gated: true");
  const write = (text: string) => bench.box.write("project/notes.txt", text);
  write("old");
  bench.settings({
    trustedCommands: { slow: ["sh", "-c", "touch ../began; while test -e ../began; do sleep 0.05; done"] },
  });
  const puppet = await Puppet.spawn(bench, { agent: "careful" });
  const gate =
    (tool: GateTool): Send =>
    async (args) =>
      answerOf(await puppet.take({ ask: { type: "gate", tool, args } }));
  const holding = (text: string) => [{ kind: "file_contains", path: "notes.txt", text }];
  const stated = async (text = "old") => {
    const said = await succeeds(gate("hypothesize")({ evidence: holding(text) }));
    return { hypothesisId: Number(adviceIn(said, "hypothesisId: {}. Call schema_verify next.")[0]) };
  };
  const verified = async (hypothesis: object) => {
    const [certificate] = adviceIn(await succeeds(gate("verify")(hypothesis)), "certificate: {}");
    return { ...hypothesis, certificate };
  };
  await follow(gate("hypothesize"), {}, [
    [{ evidence: [] }, "correct the call; nothing was changed", { evidence: holding("old") }],
    [
      { evidence: [{ kind: "file_contains" }] },
      "give each item the fields that its kind needs",
      { evidence: holding("old") },
    ],
  ]);
  const began = join(bench.box.root, "began");
  const slow = await succeeds(gate("hypothesize")({ evidence: [{ kind: "trusted_command", name: "slow" }] }));
  const verifying = gate("verify")({ hypothesisId: Number(/\d+/.exec(slow)) });
  await until("the command to begin", () => existsSync(began));
  await follow(gate("hypothesize"), { evidence: holding("old") }, [
    [
      {},
      "make one at a time",
      first(() => {
        rmSync(began);
        return verifying;
      }),
    ],
  ]);
  await follow(gate("verify"), {}, [
    [{ hypothesisId: 99 }, "state a new one with schema_hypothesize", () => stated()],
    [await stated("absent"), "look again, and state a new hypothesis", () => stated()],
  ]);
  const [unverified, outdated] = [await stated(), await verified(await stated())];
  await follow(gate("commit"), { operations: [{ kind: "write", path: "made.txt", content: "new" }] }, [
    [unverified, "call schema_verify", () => verified(unverified)],
    [
      after(() => write("other"), outdated),
      "no file was changed; state a new hypothesis to try again",
      async () => ({
        ...(await verified(await stated("other"))),
        operations: [{ kind: "write", path: "more.txt", content: "" }],
      }),
    ],
  ]);
});
