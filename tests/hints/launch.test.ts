// The hints about what a launch names: its role, model, tools, directory and conversation.

import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../extension/wire.ts";
import { HANG, script } from "../../tools/rig/fake/script.ts";
import { onBench } from "../support/bench.ts";
import { Puppet } from "../support/puppet.ts";
import {
  after,
  BRIEF,
  eachAs,
  first,
  follow,
  instead,
  namesIn,
  paste,
  RUN,
  role,
  succeeds,
  TASK,
  toolOf,
} from "./follow.ts";

onBench("hints about roles, models and tools", async (bench) => {
  const { box } = bench;
  const send = toolOf(bench);
  role(box, "reader", "tools: read");
  role(box, "runner", "tools: read, bash");
  await follow(send, RUN, [
    [
      { agent: "nobody" },
      "set {} to another role, or leave {} out",
      (it) => ({ [it]: "reader" }),
      { agent: undefined },
    ],
    [
      { agent: "reader", tools: ["bash"] },
      "tools can only narrow a role; leave it out, or choose another role",
      { tools: undefined },
      { agent: "runner" },
    ],
    [
      { tools: ["read", "subagent"] },
      "leave it out: subagents are leaves, unless their role has a spawn list",
      { tools: ["read"] },
    ],
    [{ tools: ["browser"] }, "choose from {}", (list) => ({ tools: namesIn(list) })],
    [
      { model: "fake/nothing" },
      "give one of those as {}, or leave {} out",
      async (field) => eachAs(field, /available: (.*)/.exec((await send({ ...RUN, model: "fake/nothing" })).text)?.[1]),
      { model: undefined },
    ],
    [
      { thinking: "high" },
      "use one of {}, or leave {} out",
      (list, field) => eachAs(field, list),
      { thinking: undefined },
    ],
    [
      after(() => role(box, "lost", "model: fake/nothing"), { agent: "lost" }),
      "give {}, or ask the user to correct it (/subagents doctor)",
      (field) => ({ [field]: "fake/plain" }),
      first(() => role(box, "lost", "model: fake/plain")),
    ],
    [
      after(() => role(box, "walker", "prewalk: fake/nothing"), { agent: "walker" }),
      "ask the user to correct its prewalk",
      first(() => role(box, "walker", "prewalk: fake/thinker")),
    ],
    [after(() => box.write("agent/subagents.json", "{")), "correct that file", first(() => bench.settings({}))],
  ]);
});

onBench("hints about the parent's own Pi", async (bench) => {
  const under = (host: Partial<Host>) => toolOf(bench, { host });
  const elsewhere = join(bench.box.root, "home");
  await follow(under({ model: null }), RUN, [[{}, "set {} to one of {}", eachAs]]);
  await follow(under({ refusesProjects: true }), RUN, [
    [{ trustProject: true }, "leave trustProject out", { trustProject: undefined }],
  ]);
  await follow(under({ sessionFile: null }), RUN, [
    [{ detach: true }, "leave detach out", { detach: undefined }],
    [
      { context: "fork" },
      "leave {} out and put what the subagent needs in the brief, or set persist: true to save a copy of it",
      (field) => ({ [field]: undefined }),
      { persist: true },
    ],
  ]);
  await follow(toolOf(bench), RUN, [
    [
      { detach: true, persist: false },
      "leave detach out, or leave persist out",
      { detach: undefined },
      { persist: undefined },
    ],
    [
      { cwd: elsewhere, trustProject: true },
      "leave trustProject out, or ask the user to add that folder to trustedProjects in their subagents.json",
      { trustProject: undefined },
      first(() => bench.settings({ trustedProjects: [elsewhere] })),
    ],
  ]);
  await follow(toolOf(bench, { env: { PI_SUBAGENT_TIMEOUT_MS: "soon" } }), RUN, [
    [
      {},
      "give {}, or ask the user to correct or unset it and restart Pi",
      (field) => ({ [field]: 60_000 }),
      instead(() => toolOf(bench, { env: { PI_SUBAGENT_TIMEOUT_MS: "60000" } })(RUN)),
    ],
  ]);
});

onBench("hints about paths", async (bench) => {
  const { box } = bench;
  const send = toolOf(bench);
  const sub = join(box.cwd, "sub");
  mkdirSync(sub);
  const { handle } = (await bench.client.call({ ...RUN, cwd: sub })).child;
  const without = (fields: object) => after(() => rmSync(sub, { recursive: true, force: true }), fields);
  const again = "make the directory {} again, or start a new subagent";
  await follow(send, RUN, [
    [{ cwd: "missing" }, "give an existing directory, or leave cwd out", { cwd: "sub" }, { cwd: undefined }],
    [
      { prompt: undefined, taskFile: "missing.txt" },
      "name a text file under {}, or give {} instead",
      (dir) => ({ taskFile: box.write(join(dir.slice(box.root.length), "brief.txt"), BRIEF) }),
      (_dir, field) => ({ taskFile: undefined, [field]: BRIEF }),
    ],
    [{ resume: handle, cwd: "." }, "set cwd to its original workspace, {}", (cwd) => ({ cwd })],
    [without({ resume: handle }), again, first((dir) => mkdirSync(dir)), { resume: undefined }],
    [without({ resume: handle, cwd: "." }), again, { resume: undefined }],
  ]);
});

onBench("hints about the conversation to resume", async (bench) => {
  const send = toolOf(bench);
  const launched = async (fields: object = {}) => (await bench.client.call({ ...RUN, ...fields })).child;
  const [saved, unsaved] = [await launched(), await launched({ persist: false })];
  const afresh = "use context summary with a handle, or start a new subagent";
  const foreign = bench.box.write("foreign.jsonl", `${JSON.stringify({ type: "session", cwd: bench.box.cwd })}\n`);
  role(bench.box, "passing", "tools: read");
  const orphan = await launched({ agent: "passing" });
  rmSync(join(bench.box.agentDir, "agents/passing.md"));
  let running: Puppet;
  const busy = async () => {
    running = await Puppet.spawn(bench, {});
    return { resume: running.handle };
  };
  await follow(send, RUN, [
    [{ resume: unsaved.handle }, afresh, { context: "summary" }, { resume: undefined }],
    [
      { resume: "missing.jsonl" },
      `give a handle or a subagent's session file; or ${afresh}`,
      () => [{ resume: saved.handle }, { resume: saved.sessionFile }, { resume: saved.handle, context: "summary" }],
    ],
    [{ resume: foreign, context: "summary" }, "use context session", { context: "session" }],
    [{ resume: orphan.handle }, "set {} to another role", (field) => ({ [field]: "scout" })],
    [
      { tasks: [TASK, TASK], resume: saved.handle },
      "resume it in one task only; no task was started",
      { tasks: [{ resume: saved.handle }, {}], resume: undefined },
    ],
    [
      busy,
      "steer {}, or wait for it or stop it first",
      instead((id) => send({ command: "steer", id, message: "One more thing." })),
      first(async () => {
        await running.finish();
        await bench.wait(running.child);
      }),
      first((id) => send({ command: "stop", id })),
    ],
  ]);
});

onBench("the hint about a handle that is forgotten", async (bench) => {
  bench.client = await bench.connect({ journal: bench.journal("later"), handleFloor: 3 });
  await follow(toolOf(bench), RUN, [
    [
      { resume: "sa-2" },
      "its record is gone: old ones are removed after retentionDays, and a fork starts with none. Start a new subagent, and tell it what this one found",
      { resume: undefined },
    ],
  ]);
});

onBench("hints about a session's lock", async (bench) => {
  const other = await bench.connect({ journal: bench.journal("other") });
  const header = `${JSON.stringify({ type: "session", cwd: bench.box.cwd })}\n`;
  const resume = bench.box.write("it's a session.jsonl", header);
  await follow(toolOf(bench), { ...RUN, resume }, [
    [
      async () => {
        const { child } = await other.call({ command: "spawn", prompt: script([HANG]), resume });
        await bench.reached(child, "never");
        return {};
      },
      "wait for that one to finish, or stop it from the Pi that started it",
      first(() => other.call({ command: "stop", id: "sa-1" })),
    ],
    [
      after(() => bench.box.write("it's a session.jsonl.subagent-lock", "garbage")),
      "make sure that nothing is using the session, then run `rm {}`",
      first((file) => succeeds(paste(bench.box, `rm ${file}`))),
    ],
  ]);
});
