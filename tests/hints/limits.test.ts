// The hints about slots, limits and budgets, and the advice in results.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import type { ChildReport } from "../../extension/wire.ts";
import { HANG, type Step, script } from "../../tools/rig/fake/script.ts";
import { onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";
import {
  adviceIn,
  after,
  BRIEF,
  fieldsIn,
  first,
  follow,
  instead,
  RUN,
  role,
  succeeds,
  TASK,
  toolOf,
} from "./follow.ts";

const ASK: Step = { checkpoint: "beforeRequest" };
/** Passes every checkpoint of a turn that calls a tool, so it completes only if its limits allow that. */
const TURN = script([ASK, { say: "again" }, { checkpoint: "beforeTools" }]);

onBench("hints about a full queue", async (bench) => {
  const send = toolOf(bench);
  bench.settings({ maxRunning: 1, maxQueued: 0 });
  let running: Puppet;
  const occupied = after(async () => {
    running = await Puppet.spawn(bench, {});
  });
  await follow(send, RUN, [
    [
      occupied,
      "wait for a subagent or stop one, then try again",
      first(() => running.finish()),
      first(() => bench.stop(running.child)),
    ],
    [
      { tasks: [TASK, TASK] },
      "split it into batches of at most {}, and launch each when the one before has ended",
      (most) => [1, 2].map(() => ({ tasks: Array(Number(most)).fill(TASK) })),
    ],
  ]);
});

onBench("hints about the number of agents, and about duplicates", async (bench) => {
  const send = toolOf(bench);
  bench.settings({ toolset: "codex", maxLogicalAgents: 1 });
  await follow(send, RUN, [
    [{ tasks: [TASK, TASK] }, "launch at most {}", (most) => ({ tasks: Array(Number(most)).fill(TASK) })],
    [{}, "give the work to one of them with {}", (field) => ({ [field]: "sa-1" })],
  ]);

  bench.settings({ rejectDuplicates: true });
  const [twice, hanging] = [{ prompt: `${BRIEF}twice` }, script([HANG])];
  const { handle } = await bench.hung();
  await follow(send, RUN, [
    [{ tasks: [twice, twice] }, "give each task once; no task was started", { tasks: [twice] }],
    [
      {},
      "read the report of {} with {}, or continue it with {}",
      instead((id, command) => send({ command, id })),
      (_id, _command, how) => fieldsIn(how),
    ],
    [
      { prompt: hanging },
      "its report will come; until then you can write to {} with {}",
      instead((id, command) => send({ command, id, message: `For ${handle}.` })),
    ],
  ]);
});

onBench("hints about a limit or budget that is used up", async (bench) => {
  const send = toolOf(bench);
  role(bench.box, "brief", "maxTurns: 1");
  const spent = async (fields: object) => ({ resume: (await bench.client.call({ ...RUN, ...fields })).child.handle });
  const raise = "limits count from the first run; set limits.{} above {}, or start a new subagent";
  await follow(send, { ...RUN, prompt: TURN }, [
    [
      await spent({ limits: { requests: 1 } }),
      raise,
      { resume: undefined },
      (name, used) => ({ limits: { [name]: Number(used) + 1 } }),
    ],
    [await spent({ limits: { costUsd: 0.1 } }), raise, (name, used) => ({ limits: { [name]: Number(used) + 0.0001 } })],
    [
      await spent({ agent: "brief" }),
      "its limit cannot be raised here, so start a new subagent and tell it what this one found",
      { resume: undefined, agent: "brief" },
    ],
    [
      after(async () => {
        bench.settings({ maxCostUsd: 0.1 });
        await send(RUN);
      }),
      "do the work yourself, or ask the user to change {} in subagents.json",
      first((setting) => bench.settings({ [setting]: 100 })),
    ],
  ]);
});

onBench("the way to continue a subagent works, however it ended", async (bench) => {
  const send = toolOf(bench);
  const call = { type: "toolCall", id: "1", name: "read", arguments: {} };
  const message = { role: "assistant", content: [call, call, call], usage: {}, stopReason: "toolUse" };
  const calls: Step[] = [{ emit: { type: "turn_start" } }, { emit: { type: "message_end", message } }];
  const ran = async (steps: Step[], fields: object) => (await bench.run(steps, fields)).child;
  const stopped = async () => (await bench.stop(await bench.hung([{ say: "half" }]))).child;
  const cutShort = [
    await stopped(),
    await ran([{ say: "one" }, ASK], { limits: { requests: 1 } }),
    // Both of these pass their limit by more than the limit itself.
    await ran([{ say: "one" }, ASK], { limits: { costUsd: 0.1 } }),
    await ran([...calls, { checkpoint: "beforeTools" }], { limits: { toolCalls: 1 } }),
  ];
  for (const { handle } of cutShort) {
    const [how] = adviceIn((await send({ command: "status", id: handle })).text, "To continue it, use {}");
    await succeeds(send({ ...RUN, prompt: TURN, ...fieldsIn(how) }), how);
  }

  const steering = ({ handle }: ChildReport) => ({ id: handle });
  const read = instead((id, command) => send({ command, id }));
  const continued = instead((_id, _command, how) => send({ ...RUN, prompt: TURN, ...fieldsIn(how) }));
  const ended = "read the report of {} with {}, or continue it with {}";
  await follow(send, { command: "steer", message: "One more thing." }, [
    [steering(await ran([{ say: "one" }], {})), ended, read, continued],
    [steering(await ran([{ say: "one" }], { persist: false })), ended, continued],
    [steering(await ran([{ say: "one" }], { limits: { requests: 1, costUsd: 0.2 } })), ended, continued],
  ]);
});

onBench("a result that is not yet whole says how to get the rest", async (bench) => {
  const gated = script([{ gate: "go" }, { say: "late" }]);
  const single = await bench.client.call({ command: "run", prompt: gated, joinTimeoutMs: 1 });
  const batch = await bench.client.call({ command: "run", tasks: [{}, {}], prompt: gated, joinTimeoutMs: 1 });
  bench.open("go");
  const [one] = adviceIn(single.text, "It is still running: use {} to collect its report.");
  assert.match((await bench.client.call({ command: one, id: single.child.handle })).text, /late/);
  await bench.record(single.child);
  const [all] = adviceIn(batch.text, "Some are still running: use {} to collect their reports.");
  assert.match((await bench.client.call({ command: all, all: true })).text, /late.*late/s);

  const { text } = await bench.run([{ say: "0123456789", times: 10_000 }]);
  const [file = ""] = adviceIn(text, "the rest is in {}]");
  assert.equal(readFileSync(file, "utf8").length, 100_000);
});
