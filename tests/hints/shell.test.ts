// The hints of `pi-sub`, pasted into a shell. The agent directory is not the default one, so each must carry it along.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { kill } from "../../tools/rig/processes.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { type Sandbox, SHELL } from "../../tools/rig/sandbox.ts";
import { until } from "../../tools/rig/wait.ts";
import { Bench, onBench } from "../support/bench.ts";
import { inSandbox } from "../support/scenario.ts";
import { useTool } from "../support/steps.ts";
import { DONE, ISOLATED, shell } from "../workspace/support.ts";
import { follow, hintOf, instead, namesIn, paste, type Send, succeeds } from "./follow.ts";

function terminalOf(box: Sandbox) {
  const pasted = (command = "") => paste(box, `unset PI_CODING_AGENT_DIR; export PI_SUB_PI=${box.pi}; ${command}`);
  /** Takes `{ line }`, which follows the program's name, and `{ input }`, a command that is piped in. */
  const send: Send = (args) => {
    const { input = "true", line } = args as Record<string, string>;
    return pasted(`${input} | pi-sub --agent-dir ${box.agentDir} ${line}`);
  };
  return { pasted, send };
}

onBench("hints about the work of any session", async (bench) => {
  const { pasted, send } = terminalOf(bench.box);
  const repository = new Repository(bench.box);
  const shows = (wanted: RegExp) => async (command: string) => {
    assert.match(await succeeds(pasted(command)), wanted);
    return [];
  };
  await bench.run([{ say: "My report." }]);
  await bench.hung();
  const main = bench.client;
  bench.client = await bench.connect({ journal: bench.journal("main-too"), handleFloor: 1 });
  await bench.hung();
  bench.client = main;
  const steer = "steer main:sa-2";
  const candidates = async (line: string, pattern: RegExp) =>
    (await send({ line })).text.match(pattern) ?? assert.fail();
  await follow(send, {}, [
    [
      { line: "stop sa-9" },
      "`pi-sub {}ps --all` lists the handles",
      (option) => shows(/main:sa-2/)(`pi-sub ${option}ps --all`),
    ],
    [
      { line: "continue" },
      "`pi-sub {}ps --all` lists that of every session",
      (option) => shows(/main:sa-2/)(`pi-sub ${option}ps --all`),
    ],
    [
      { line: "steer sa-2 Hello" },
      "give one of these handles in full",
      async () => (await candidates("steer sa-2 Hello", /\S+:sa-2/g)).map((it) => ({ line: `steer ${it} Hello` })),
    ],
    [
      { line: "steer ma:sa-2 Hello" },
      "give one of these",
      async () =>
        namesIn((await candidates("steer ma:sa-2 Hello", /sessions: (.*)/))[1]).map((it) => ({
          line: `steer ${it}:sa-2 Hello`,
        })),
    ],
    [{ line: "steer main:sa-1 Hello" }, "`{}` has its report", shows(/My report/)],
    [
      { line: `${steer} ' '` },
      "give it as an argument, or pipe it in and give -",
      { line: `${steer} Hello` },
      { input: "echo Hello", line: `${steer} -` },
    ],
    [{ line: `${steer} - < .` }, "give the text as an argument", { line: `${steer} Hello` }],
    [{ input: "seq 200000", line: `${steer} -` }, "put it in a file, and name that", { line: `${steer} Read lines` }],
  ]);

  const keptWork = "`pi-sub {}diff {}` shows them; then use `pi-sub {}apply {}` or `pi-sub {}discard {}`";
  const kept = (file: string) => async () => {
    const { handle } = (await bench.stop(await bench.hung([shell(`touch ${file}`)], ISOLATED))).child;
    return { line: `wait main:${handle}` };
  };
  const use = (verb: string) =>
    instead(async (option, handle) => {
      await succeeds(pasted(`pi-sub ${option}diff ${handle}`));
      return pasted(`pi-sub ${option}${verb} ${handle}`);
    });
  const colliding = async () => {
    const { child } = await bench.run(
      [shell(`echo child >> lines; echo user >> ${bench.box.cwd}/lines`), DONE],
      ISOLATED,
    );
    return { line: `apply main:${child.handle}` };
  };
  await follow(send, {}, [
    [kept("wanted"), keptWork, use("apply")],
    [kept("unwanted"), keptWork, use("discard")],
    [
      colliding,
      "in its session, /subagents resolve {} has the subagent resolve that; `pi-sub {}apply --markers {}` leaves it to you",
      instead((_name, option, handle) => pasted(`pi-sub ${option}apply --markers ${handle}`)),
    ],
  ]);
  assert.equal(repository.sh("ls"), "lines\nwanted\n");
});

inSandbox("hints about starting and continuing work", async (box) => {
  const { pasted, send } = terminalOf(box);
  const run = (options: string) => ({ line: `run --detach '[[child]] Work.' ${options}` });
  const schema = box.write("schema.json", { type: "string" });
  // These hints say only to correct an option, so the one run below follows them all.
  for (const [wrong, wording] of [
    ["--max-cost 0", "correct --max-cost or --timeout"],
    ["--schema missing.json", "check --schema"],
    ["--pi /gone/pi", "install Pi with `npm install -g @earendil-works/pi-coding-agent`, or give --pi"],
    ["-- --no-such-flag", "check that `pi` starts in this directory"],
  ] as const) {
    hintOf((await send(run(wrong))).text, wording);
  }
  await follow(send, {}, [
    [
      run("--agent nobody"),
      "set {} to another role, or leave {} out",
      (option) => run(`${option} scout --max-cost 1 --schema ${schema} --pi ${box.pi}`),
    ],
  ]);

  await box.model.next("child");
  for (const { pid } of box.daemons()) kill(pid);
  const [option, handle] = hintOf((await send({ line: "wait sa-1" })).text, "`pi-sub {}continue {}` carries on");
  const unsaved = new Bench(box);
  unsaved.client = await unsaved.connect();
  await unsaved.hung();
  await unsaved.end(unsaved.client.daemonPid);
  hintOf((await send({ line: "continue main:sa-1" })).text, "start the work again");
  hintOf((await send({ line: `continue main:sa-1 ${handle}` })).text, "continue one session at a time");
  const continued = pasted(`pi-sub ${option}continue ${handle}`);
  (await useTool(box, await box.model.next("child"), "submit_result", { value: "carried on" })).say("Done.");
  assert.match(await succeeds(continued), /carried on/);
});

inSandbox("the hint about detached work that outlasts Ctrl+C", async (box) => {
  box.write("agent/subagents.json", { detach: true });
  const args = ["--agent-dir", box.agentDir, "run", "--pi", box.pi, "[[child]] Work."];
  const running = spawn(SHELL, args, { cwd: box.cwd, env: { ...box.env, PI_CODING_AGENT_DIR: "" } });
  const said = text(running.stderr);
  const request = await box.model.next("child");
  running.kill("SIGINT");
  const [option, handle] = hintOf(await said, "`pi-sub {}stop {}` stops it");
  await succeeds(terminalOf(box).pasted(`pi-sub ${option}stop ${handle}`));
  await until("the child to be stopped", () => !request.isOpen);
});
