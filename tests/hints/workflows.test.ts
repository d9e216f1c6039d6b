// The hints about workflows, and about carrying on what was cut short.

import assert from "node:assert/strict";
import { script } from "../../tools/rig/fake/script.ts";
import { type Bench, onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";
import { team } from "../teams/cast.ts";
import { atGate, run, start, wait } from "../workflows/support.ts";
import { adviceIn, answerOf, BRIEF, first, follow, instead, RUN, type Send, succeeds, toolOf } from "./follow.ts";

const EMPTY = "return 1";
const CHECKED = script([{ ask: { type: "check" } }, { say: "done" }]);
const step = (options: string, prompt = BRIEF) => ({ script: `return agent(${JSON.stringify(prompt)}, ${options})` });

/** A workflow that the call starts must also run to its end. */
function toTheEnd(bench: Bench, send: Send = toolOf(bench)): Send {
  return async (args) => {
    const answer = await send(args);
    const id = answer.isError ? undefined : /^wf-\d+/m.exec(answer.text)?.[0];
    return id ? wait(bench, id) : answer;
  };
}

onBench("hints about a workflow's call and script", async (bench) => {
  const send = toTheEnd(bench);
  const file = bench.box.write("project/job.js", EMPTY);
  bench.box.write("agent/workflows/saved.js", EMPTY);
  bench.settings({ trustedCommands: { tidy: "true" } });
  const none = "; nothing was started";
  await follow(send, {}, [
    [{ command: "status", id: "wf-1" }, "this session has started no workflow yet", first(() => run(bench, EMPTY))],
  ]);
  await follow(send, { command: "workflow", script: EMPTY }, [
    [
      { script: undefined },
      'give script, scriptPath or name; command "help" has the guide and the saved workflows',
      () => [{ script: EMPTY }, { scriptPath: file }, { name: "saved" }, { command: "help" }],
    ],
    [{ script: undefined, name: "savd" }, "choose from {}, {}", (name) => ({ name })],
    [{ scriptPath: "job.txt" }, "give a file that ends in .js or .mjs", { scriptPath: file }],
    [
      { scriptPath: "missing.js" },
      "correct that, or give script instead",
      { scriptPath: file },
      { scriptPath: undefined },
    ],
    [{ budget: "plenty" }, "give a number of output tokens", { budget: 1000 }],
    [{ args: '{"a": ' }, "correct it, or give plain text", { args: '{"a": 1}' }, { args: "a" }],
    [{ args: ["x".repeat(1 << 20)] }, "name a file in it instead", { args: [file] }],
    [{ resume: "sa-1" }, "set resume to a handle such as wf-1", { resume: "wf-1" }],
    [{ resume: "wf-999" }, "this session's latest are {}, {}", (resume) => ({ resume })],
    [
      { script: "const one: number = 1" },
      "nothing was started; correct it: a script is plain JavaScript, without imports or types",
      { script: "const one = 1" },
    ],
    [
      step('{ agentType: "nobody" }'),
      `set agentType to another role, or leave it out${none}`,
      step('{ agentType: "scout" }'),
      step("{}"),
    ],
    [
      step('{ model: "fake/nothing" }'),
      `give one of those as model, or leave model out${none}`,
      step('{ model: "fake/plain" }'),
    ],
    [
      step('{ check: "npm test" }'),
      `a check is the name of one of the user's trustedCommands, which has {}${none}`,
      (name) => step(`{ check: "${name}" }`, CHECKED),
    ],
    [step("{ persist: false }"), `leave persist out${none}`, step("{}")],
    [
      step('{ gate: "true" }'),
      `use check, with the name of a trusted command${none}`,
      step('{ check: "tidy" }', CHECKED),
    ],
    [
      step('{ tasks: ["a"] }'),
      `use parallel()${none}`,
      { script: `return parallel([() => agent(${JSON.stringify(BRIEF)})])` },
    ],
  ]);
  await follow(
    toTheEnd(bench, toolOf(bench, { host: { sessionFile: null } })),
    { command: "workflow", script: EMPTY },
    [[{ detach: true }, "leave detach out", { detach: undefined }]],
  );

  // That workflow's result is only in memory, where the bench's closing replay would miss it.
  await bench.crashDaemon();

  // The trial does not reach this call, and no string in the script spells its context, so no conversation is sent along.
  const hidden = (context: string) =>
    `if (await agent(say("plan")) === "plan")
       return agent(say("done"), { context: ${JSON.stringify([...context])}.join("") })`;
  adviceIn((await run(bench, hidden("fork"))).text, "set context to none, and put what the step needs in its prompt");
  assert.equal((await run(bench, hidden("none"))).result, "done");
});

onBench("hints about carrying on", async (bench) => {
  const send = toolOf(bench);
  const pause: Send = async (args) =>
    answerOf(await bench.client.send({ type: "workflow", control: { action: "pause", id: "wf-1", ...args } }));
  await start(bench, 'return agent(task({ gate: "go" }, { say: "fine" }))');
  await atGate(bench, "go");
  await follow(send, { command: "steer", message: "Go on." }, [
    [{ id: "wf-1" }, "choose one of its steps, of which the latest are {}", (id) => ({ id })],
  ]);
  await follow(pause, {}, [[{ id: "sa-1" }, "give a handle such as wf-1", { id: "wf-1" }]]);
  const [command, id] = adviceIn(
    (await send({ command: "status", id: "wf-1" })).text,
    'If the user asks you to go on, use command "{}" with id "{}".',
  );
  await succeeds(send({ command, id }));
  await follow(send, { command: "continue" }, [[{ id: "sa-1" }, "continue {} instead", (id) => ({ id })]]);
  await follow(send, { command: "workflow", script: EMPTY }, [
    [{ resume: "wf-1" }, "wait for {}, or stop it first", first((id) => send({ command: "stop", id }))],
  ]);
  bench.open("go");
  const again = instead((resume) => toTheEnd(bench)({ command: "workflow", resume }));
  await follow(send, { command: "continue" }, [
    [
      { id: "wf-1" },
      'to run what it left undone, use command "workflow" with resume "{}" (the user can ask the model to)',
      again,
    ],
  ]);

  const failed = await run(bench, 'await agent(say("one")); throw new Error("oops")');
  const [resume] = adviceIn(
    failed.text,
    'To run only what is missing, use command "workflow" with resume "{}" and the corrected script.',
  );
  assert.equal((await run(bench, 'return agent(say("one"))', { resume })).steps.reused, 1);

  const { handle } = (await bench.client.call(RUN)).child;
  await follow(send, { command: "continue", id: handle }, [
    [
      {},
      'to give it more work, use resume "{}" with a prompt (the user: /subagents tell {} MESSAGE)',
      instead((resume) => send({ ...RUN, resume })),
    ],
  ]);

  for (const [path, content] of Object.entries(team())) bench.box.write(path, content);
  const lead = await Puppet.spawn(bench, { agent: "lead" });
  await follow(async (call) => answerOf(await lead.take({ call })), {}, [
    [{ command: "workflow", script: EMPTY }, "use run or spawn", { ...RUN, agent: "talker", script: undefined }],
  ]);
});
