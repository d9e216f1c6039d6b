// The hints about the form of a call.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { script } from "../../tools/rig/fake/script.ts";
import { Repository } from "../../tools/rig/repository.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { onBench } from "../support/bench.ts";
import { BRIEF, eachAs, follow, instead, namesIn, RUN, TASK, toolOf } from "./follow.ts";

const SUBMIT = script([{ ask: { type: "submitResult", value: "found" } }]);

onBench("hints about a launch's fields", async (bench) => {
  const send = toolOf(bench);
  const file = bench.box.write("project/brief.txt", BRIEF);
  const { handle } = (await bench.client.call(RUN)).child;
  const nested = JSON.parse(`${"[".repeat(200)}${"]".repeat(200)}`);
  await follow(send, RUN, [
    [{ task: "Another." }, "give only {}", (kept) => ({ task: undefined, [kept]: BRIEF })],
    [{ prompt: undefined }, "set {} to the task, with all the context the subagent needs", (it) => ({ [it]: BRIEF })],
    [{ prompt: 7 }, "give a string", { prompt: BRIEF }],
    [
      { prompt: BRIEF + "x".repeat(1 << 20) },
      "put the material in a file, and name the file instead",
      { prompt: `${BRIEF}Read ${file}.` },
    ],
    [{ taskFile: file }, "give one of them", { prompt: undefined }, { taskFile: undefined }],
    [{ wake: "perhaps" }, "use true or false", () => [{ wake: true }, { wake: false }]],
    [{ tools: [{}] }, "give a list of tool names", { tools: ["read"] }],
    [{ tools: Array.from({ length: 65 }, () => "read") }, "give only those the task needs", { tools: ["read"] }],
    [
      { joinTimeoutMs: -1 },
      "use a whole number of milliseconds from 1 to {}, or leave it out",
      (most) => ({ joinTimeoutMs: Number(most) }),
      { joinTimeoutMs: undefined },
    ],
    [{ limits: 5 }, "give an object, such as {}", (example) => ({ limits: JSON.parse(example) })],
    [
      { limits: { requests: -1 } },
      "use a whole number from 1, or leave it out",
      { limits: { requests: 1 } },
      { limits: {} },
    ],
    [{ limits: { costUsd: -1 } }, "use a number of dollars above 0, or leave it out", { limits: { costUsd: 0.5 } }],
    [
      { limits: { steps: 5 } },
      "it takes requests, toolCalls, costUsd",
      { limits: { requests: 5, toolCalls: 5, costUsd: 5 } },
    ],
    [
      { resultSchema: "[]", prompt: SUBMIT },
      "give a JSON Schema object that is complete in itself, such as {}",
      (resultSchema) => ({ resultSchema }),
    ],
    [
      { resultSchema: nested, prompt: SUBMIT },
      "send a simpler, less deeply nested value",
      { resultSchema: { type: "string" } },
    ],
    [{ tasks: 3 }, "give a list of objects, each with its {}", (it) => ({ tasks: [{ [it]: BRIEF }] })],
    [{ tasks: Array(17).fill(TASK) }, "split the batch", { tasks: [TASK, TASK] }],
    [
      { resume: handle, persist: false },
      "leave persist out: a resumed session is always saved",
      { persist: undefined },
    ],
    [{ resume: handle, context: "fresh" }, "give one of them", { resume: undefined }, { context: undefined }],
    [{ context: "fork", persist: false }, "leave persist out: a fork starts from a saved copy", { persist: undefined }],
    [
      { context: "summary" },
      "set resume to a handle, or use context fork for this conversation",
      { resume: handle },
      { context: "fork" },
    ],
    [
      { isolation: "box" },
      "use one of {}",
      (list) => {
        new Repository(bench.box);
        return eachAs("isolation", list);
      },
    ],
  ]);
});

onBench("hints about commands, and the subagents that they name", async (bench) => {
  const send = toolOf(bench);
  await follow(send, {}, [
    [{ command: "status", id: "sa-1" }, "this session has started none yet", instead(() => send(RUN))],
  ]);
  const [ended, running] = ["sa-1", (await bench.hung()).handle];
  const fitting = (command: string) => ({
    command,
    ...(["run", "spawn"].includes(command) ? { prompt: BRIEF } : { id: command === "steer" ? running : ended }),
    ...(command === "steer" && { message: "Go on." }),
  });
  const known = (list: string) => namesIn(list).filter((it) => /^(run|spawn|wait|status|steer|stop)$/.test(it));
  const steer = fitting("steer");
  await follow(send, {}, [
    [{ command: "status", id: "sa-9" }, "this session's latest are {}", (list) => eachAs("id", list)],
    [{}, "use one of {}", (list) => known(list).map(fitting)],
    [{ command: "wait", ids: [{}] }, "give a list of handles", { ids: [ended] }],
    [{ command: "wait", id: { of: 1 } }, "give a handle", { id: ended }],
    [{ command: "stop" }, "set {} to the handle to stop", (it) => ({ [it]: ended })],
    [{ ...steer, id: undefined }, "set {} to the handle to steer", (it) => ({ [it]: running })],
    [{ ...steer, message: undefined }, "set {} to the instruction to send", (it) => ({ [it]: "Go on." })],
    [
      { command: "status", ids: [ended, running] },
      "make one call for each, with its handle in id",
      () => [ended, running].map((id) => ({ ids: undefined, id })),
    ],
    [{ ...steer, mode: "inbox" }, "use mode steer or followUp", { mode: "steer" }, { mode: "followUp" }],
    [
      { command: "status", id: `${ended}@7` },
      "nothing was done; its current generation is {}",
      (it) => ({ id: `${ended}@${it}` }),
    ],
  ]);
});

onBench("a hint that lists fields names only those that can stand there, the likeliest first", async (bench) => {
  const manual = readFileSync(join(REPOSITORY, "docs/tool.md"), "utf8");
  const taken = (wrong: string, place: (fields: object) => object) => (list: string) => {
    const names = namesIn(list);
    assert.deepEqual(
      names.filter((name) => !manual.includes(`\`${name}\``) || name === wrong),
      [],
    );
    return place({ [wrong]: undefined, [names[0] ?? ""]: ["read"] });
  };
  const fieldNames = { command: "subagent", prompt: "prompt" };
  await follow(toolOf(bench, { fieldNames }), RUN, [
    [{ tool: ["read"] }, "it takes {}", taken("tool", (fields) => fields)],
    [{ tasks: [{ tasks: [TASK] }] }, "it takes {}", taken("tasks", () => ({ tasks: [{ prompt: BRIEF }] }))],
  ]);
});
