// The hints about worktrees, reviews and checks, and about the work that is kept.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ChildReport, Disposal } from "../../extension/wire.ts";
import { type Step, script } from "../../tools/rig/fake/script.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench } from "../support/bench.ts";
import { DONE, ISOLATED, shell } from "../workspace/support.ts";
import {
  adviceIn,
  after,
  answerOf,
  eachAs,
  fieldsIn,
  first,
  follow,
  instead,
  paste,
  RUN,
  role,
  type Send,
  succeeds,
  toolOf,
} from "./follow.ts";

/** Takes `{ how, name }`, as `/subagents apply`, `discard` and `undo` send them. */
function userOf(bench: Bench): Send {
  return async (args) => {
    const { how, name } = args as { how: Disposal; name: string };
    return answerOf(await bench.client.send({ type: "dispose", how, name, env: bench.box.env }));
  };
}

let files = 0;
const newFile = () => shell(`touch file-${files++}`);

async function kept(bench: Bench, steps: Step[] = [newFile()]): Promise<ChildReport> {
  return (await bench.stop(await bench.hung(steps, ISOLATED))).child;
}

onBench("hints about a launch that needs a worktree or a check", async (bench) => {
  const send = toolOf(bench);
  role(bench.box, "reviewed", "tools: edit\napply: review");
  role(bench.box, "checked", "tools: read\ncheck: tidy");
  const commands = { tidy: "true", other: "true" };
  const checking = { prompt: script([{ ask: { type: "check" } }, DONE]) };
  await follow(send, RUN, [
    [{ tools: ["edit"], apply: "review" }, "put that right, or leave apply out", { apply: undefined }],
    [
      { agent: "reviewed" },
      "put that right, or ask the user to change apply in their settings or role",
      first(() => role(bench.box, "reviewed", "tools: edit")),
    ],
    [
      ISOLATED,
      'put that right, or use isolation "shared" to work in the directory itself',
      { isolation: "shared" },
      first(() => new Repository(bench.box)),
    ],
    [{ tools: ["edit"], apply: "review", isolation: "shared" }, "leave isolation out", { isolation: undefined }],
    [
      { check: "npm test" },
      "a check is the name of one of the user's trustedCommands, and there are none; leave check out and put the command in the prompt",
      { check: undefined },
    ],
    [
      { agent: "checked", ...checking },
      "have the user add it to trustedCommands, which has {}",
      first(() => bench.settings({ trustedCommands: commands })),
    ],
    [{ check: "npm test", ...checking }, "use one of {}", (list) => eachAs("check", list)],
    [{ agent: "checked", check: "other", ...checking }, "leave check out", { check: undefined }],
  ]);
});

onBench("hints about resuming kept work", async (bench) => {
  const repository = new Repository(bench.box, "mkdir sub; touch sub/file");
  const [send, user] = [toolOf(bench), userOf(bench)];
  const disposing = (how: Disposal) => first((name) => succeeds(user({ how, name })));
  const elsewhere = async () => ({ resume: (await kept(bench)).handle, isolation: "shared" });
  const disposal = "have the user run /subagents apply {} or /subagents discard {} first";
  const vanished = async () => {
    const child = (
      await bench.stop(await bench.hung([shell("touch ../made; rm -r ../sub")], { ...ISOLATED, cwd: "sub" }))
    ).child;
    return { resume: child.handle };
  };
  await follow(send, RUN, [
    [
      elsewhere,
      `leave isolation and cwd out, or ${disposal}`,
      { isolation: undefined },
      disposing("apply"),
      disposing("discard"),
    ],
    [vanished, disposal, disposing("discard")],
  ]);

  const { handle } = await kept(bench, [shell("touch halfway")]);
  const { text } = await send({ command: "status", id: handle });
  const [how, id] = adviceIn(
    text,
    "\n{} goes on there; diff, apply and discard take id {}; the user can run /subagents {}",
  );
  assert.match(await succeeds(send({ command: "diff", id })), /halfway/);
  await succeeds(send({ ...RUN, ...fieldsIn(how) }));
  assert.equal(repository.read("halfway"), "");
  assert.doesNotMatch((await send({ command: "status", id })).text, /To continue it/);
  await follow(send, RUN, [[{ resume: id }, "resume {}", (resume) => ({ resume })]]);
  await follow(user, {}, [[{ how: "undo", name: id }, "use {} instead", (name) => ({ name })]]);
});

onBench("hints about applying and undoing", async (bench) => {
  const repository = new Repository(bench.box);
  const [send, user] = [toolOf(bench), userOf(bench)];
  const byUser = (how: Disposal) => instead((name) => user({ how, name }));
  const colliding = async () => {
    const collide = shell(`echo child >> lines; echo user >> ${bench.box.cwd}/lines`);
    return { id: (await bench.run([collide, DONE], ISOLATED)).child.handle };
  };
  const resolving = script([shell("sed -i '/^[<=>]/d' lines"), DONE]);
  await follow(send, { command: "apply" }, [
    [
      async () => ({ id: (await bench.hung([newFile()], ISOLATED)).handle }),
      "wait for it, or stop it first",
      first(async () => bench.stop((await bench.client.snapshot()).children.at(-1) ?? assert.fail())),
    ],
    [
      colliding,
      "resume {}, which is then shown the conflicts to resolve",
      instead((resume) => send({ ...RUN, prompt: resolving, resume })),
    ],
    [
      async () => {
        repository.sh("echo mine > draft");
        return { id: (await kept(bench, [shell("rm draft")])).handle };
      },
      "see diff with id {}; if that is what you want, apply with id {} now applies it",
      first(async (id) => assert.match(await succeeds(send({ command: "diff", id })), /draft/)),
    ],
    [
      async () => {
        const { handle } = await kept(bench, [shell("echo work > blocked")]);
        repository.sh("git config core.bare nonsense");
        return { id: handle };
      },
      "put that right and try again; the work is still in {}",
      first(() => repository.sh("sed -i s/nonsense/false/ .git/config")),
    ],
    [
      async () => {
        role(bench.box, "reviewed", "tools: edit\napply: review");
        return { id: (await bench.run([newFile(), DONE], { agent: "reviewed" })).child.handle };
      },
      "tell the user, who can run /subagents diff {} and /subagents apply {}",
      byUser("apply"),
    ],
  ]);
  await follow(toolOf(bench, { host: { activeTools: ["read"] } }), { command: "apply" }, [
    [
      async () => ({ id: (await kept(bench)).handle }),
      "tell the user, who can run /subagents apply {} or /subagents discard {}",
      byUser("apply"),
      byUser("discard"),
    ],
  ]);

  const direct = (await bench.run([shell("git add -A; git commit -qm before; echo direct >> lines"), DONE])).child;
  await follow(user, { how: "undo", name: direct.handle }, [
    [
      {},
      "it changed your files directly, so use git to take that back",
      instead(() => paste(bench.box, "git restore lines && ! grep direct lines")),
    ],
  ]);

  const undone = (await bench.run([shell("echo child > undone"), DONE], ISOLATED)).child;
  const name = undone.handle;
  const breakGit = async () => {
    await until("its worktree to go", () => !repository.traces().some((trace) => trace.includes(undone.id)));
    repository.sh("git config core.bare nonsense");
  };
  await follow(user, { how: "undo", name }, [
    [
      after(breakGit),
      "put that right and try again, or edit by hand",
      first(() => repository.sh("sed -i s/nonsense/false/ .git/config")),
    ],
  ]);
  await succeeds(user({ how: "apply", name }));
  await follow(user, { how: "undo", name }, [
    [
      after(() => repository.sh("echo later > undone")),
      "take those later changes back first, or edit by hand; /subagents diff {} shows what it did",
      first(() => repository.sh("echo child > undone")),
    ],
  ]);
  await succeeds(user({ how: "apply", name }));
  const [again] = adviceIn(
    await succeeds(user({ how: "undo", name })),
    "The changes of {} were undone in {}. They are kept: /subagents apply {} applies them again.",
  );
  await succeeds(user({ how: "apply", name: again }));
  assert.equal(repository.read("undone"), "child\n");

  // The same brief loses its work only the first time.
  bench.settings({ rejectDuplicates: true });
  const mark = join(bench.box.root, "lost-once");
  const task = {
    ...RUN,
    ...ISOLATED,
    prompt: script([shell(`touch work; test -e ${mark} || { touch ${mark}; rm -rf "$PWD"; }`), DONE]),
  };
  const id = (await bench.client.call(task)).child.handle;
  await follow(send, {}, [
    [{ command: "apply", id }, "nothing of it is left; run the task again", instead(() => send(task))],
  ]);
  assert.equal(repository.read("work"), "");
});

onBench("the remedies for kept work, with its session and without", async (bench) => {
  const { box } = bench;
  const repository = new Repository(box);
  await bench.hung([shell("echo work > by-hand")], ISOLATED);
  const [unwanted, lost] = [await kept(bench), await kept(bench)];
  for (const path of [lost.workspace?.path, lost.workspace?.patch]) rmSync(String(path), { recursive: true });
  const refused = await paste(box, `pi-sub-inspect audit --repair --discard ${unwanted.id}`);
  const [name] = adviceIn(refused.text, "its session is open: run /subagents discard {} there");
  await succeeds(userOf(bench)({ how: "discard", name }));

  await bench.end(bench.client.daemonPid);
  await until("the supervisor to finish", () => box.supervisors().length === 0);
  const [, lister] = adviceIn(
    (await paste(box, "pi-sub-inspect audit")).text,
    "reopen its session{}, or run `{}`, to list it",
  );
  await paste(box, lister);
  const { text } = await paste(box, "pi-sub-inspect audit");
  const remedy =
    "in its session{}, `/subagents apply {}` or `/subagents discard {}`; without it, `{}` and then `{} --discard {}`";
  const [byHand, repair, run] = adviceIn(text, remedy).slice(3);
  for (const command of [byHand, `${repair} --discard ${run}`]) assert.equal((await paste(box, command)).stderr, "");
  const [, , again, other] = adviceIn(text, "in its session{}, `/subagents discard {}`; without it, `{} --discard {}`");
  await succeeds(paste(box, `${again} --discard ${other}`));
  assert.deepEqual([repository.read("by-hand"), repository.traces()], ["work\n", []]);
});
