// The hints under the other toolsets, which must name only the tools and fields that the model has there.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { Parent } from "../../tools/rig/parent.ts";
import type { Sandbox } from "../../tools/rig/sandbox.ts";
import { withParent } from "../support/scenario.ts";
import { configure } from "../support/steps.ts";
import {
  after,
  eachAs,
  fieldsIn,
  first,
  follow,
  hintOf,
  instead,
  namesIn,
  role,
  type Send,
  succeeds,
} from "./follow.ts";

const WORK = "[[quick]] Work.";
const ENDED = "read the report of {} with {}, or continue it with {}";

/** Children tagged `quick` answer at once. Returns a way to call each tool. */
function toolsOf(parent: Parent, box: Sandbox): (tool: string) => Send {
  box.model.script = (request) => {
    if (request.conversation === "quick") request.say("All done.");
  };
  return (tool) => (args) => parent.call(tool, args);
}

const setup = (toolset: string, args: string[] = []) => ({ files: { "agent/subagents.json": { toolset } }, args });

withParent(
  "hints under the roles toolset",
  async (parent, box) => {
    const tool = toolsOf(parent, box);
    const [subagent, stop] = [tool("subagent"), tool("subagent_stop")];
    const launch = { agent: "scout", task: WORK, wait: true };
    await succeeds(subagent(launch));
    const more = (name = "", id = "sa-1") => tool(name)({ id, message: "More.", wait: true });
    await follow(subagent, launch, [
      [{}, ENDED, instead((id, reader) => tool(reader)({ id })), instead((id, _reader, how) => more(how, id))],
    ]);
    await follow(subagent, {}, [
      [{ action: "pause" }, "use status, steer, stop or resume", { action: "status" }],
      [{ action: "stop" }, "give the task's id, sa-N", { id: "sa-1" }],
    ]);
    await follow(stop, {}, [
      [{}, "give a run's id, or all: true", { id: "sa-1" }, { all: true }],
      [{ run: "sa-1" }, "it takes {}", (list) => ({ run: undefined, [namesIn(list)[0] ?? ""]: "sa-1" })],
    ]);
  },
  setup("roles"),
);

withParent(
  "hints under the delegate toolset",
  async (parent, box) => {
    const tool = toolsOf(parent, box);
    const [task, coordinate] = [tool("delegate_task"), tool("delegate_coordinate")];
    role(box, "apart", "tools: read\nisolation: worktree");
    await follow(task, { assignment: WORK }, [
      [
        { assignment: undefined, taskFile: "missing.txt", limits: { requests: 1 } },
        "name a text file under {}, or give {} instead",
        (_dir, field) => ({ taskFile: undefined, [field]: WORK }),
      ],
      [{ profile: "apart" }, "put that right, or use a role that does not work in a worktree", { profile: "review" }],
    ]);

    const [id] = hintOf(await parent.command("/subagent-steer sa-1 More."), "/subagents show {} has its report");
    assert.match(await parent.command(`/subagents show ${id}`), /All done/);

    const target = { id: "sa-1" };
    const named = (advice = "") => {
      const [, name = "", action, fields = ""] = /^(\w+)'s (\w+) action(?: with (.*))?$/.exec(advice) ?? [];
      return tool(name)({ action, target, assignment: "[[slow]] More.", ...(fields && fieldsIn(fields)) });
    };
    await follow(coordinate, { target }, [
      [{ action: "status", target: undefined, stop: true }, "it takes {}", { stop: undefined }],
      [
        { action: "stop", target: undefined },
        'give {"id": "sa-N", "generation": N}',
        { target: { id: "sa-1", generation: 1 } },
      ],
      [
        { action: "message", text: "More." },
        ENDED,
        instead((_id, reader) => named(reader)),
        instead((_id, _reader, how) => {
          box.model.script = () => {};
          return named(how);
        }),
      ],
      [
        { action: "followup", assignment: "More." },
        "send it a message, or let it end first",
        { action: "message", text: "More.", assignment: undefined },
        first(async () => {
          const request = await box.model.next("quick");
          toolsOf(parent, box);
          request.say("Done.");
          await coordinate({ action: "wait", target });
        }),
      ],
      [
        { action: "nudge" },
        "use message, wait, followup, resume, status or stop",
        () => eachAs("action", "status, stop"),
      ],
    ]);
  },
  setup("delegate"),
);

withParent(
  "hints under the codex toolset",
  async (parent, box) => {
    const tool = toolsOf(parent, box);
    const spawn = tool("spawn_agent");
    await follow(tool("get_agent_report"), {}, [
      [
        { target: "audit" },
        "this session has started none yet",
        first(() => spawn({ task_name: "audit", message: WORK })),
      ],
    ]);
    await succeeds(tool("wait_agent")({}));
    const more = (name = "", target = "audit") => tool(name)({ target, message: "More." });
    await follow(tool("get_agent_report"), { target: "audit" }, [
      [{ offset: 999 }, "start at 0, then use each next_offset", { offset: 0 }],
    ]);
    await follow(tool("send_message"), { target: "audit", message: "More." }, [
      [{}, ENDED, instead((target, reader) => tool(reader)({ target })), instead((id, _reader, how) => more(how, id))],
    ]);

    role(box, "passing", "tools: read");
    await succeeds(tool("wait_agent")({}));
    await succeeds(spawn({ task_name: "orphan", message: WORK, agent_type: "passing" }));
    await succeeds(tool("interrupt_agent")({ target: "orphan" }));
    rmSync(join(box.agentDir, "agents/passing.md"));

    // These stay in the queue, which spares a start of Pi for each.
    configure(box, { toolset: "codex", maxRunning: 1 });
    await succeeds(spawn({ task_name: "blocker", message: "[[slow]] Work." }));
    role(box, "lost", "model: scripted/nothing");
    await follow(tool("followup_task"), { target: "orphan", message: "More." }, [
      [
        {},
        "start a new subagent in another role",
        instead(() => spawn({ task_name: "heir", message: "[[slow]] More.", agent_type: "scout" })),
      ],
    ]);
    let count = 0;
    const fresh = (fields: object) => () => ({ task_name: `task_${count++}`, ...fields });
    await follow(spawn, { message: "[[slow]] Work." }, [
      [{ task_name: "no good" }, "use a short name such as review_api", { task_name: "review_api" }],
      [
        { task_name: "blocker" },
        "give it more work with followup_task, or choose another task_name",
        instead(() => more("followup_task", "blocker")),
        fresh({}),
      ],
      [fresh({ fork_turns: "some" }), "use none, all or a number from 1", { fork_turns: "none" }],
      [
        fresh({ fork_turns: "all" }),
        "leave {} out and put what the subagent needs in the brief",
        (field) => ({ [field]: undefined }),
      ],
      [fresh({ agent_type: "nobody" }), "set {} to another role, or leave {} out", (field) => ({ [field]: "scout" })],
      [
        fresh({ agent_type: "lost" }),
        "give {}, or ask the user to correct it (/subagents doctor)",
        (field) => ({ [field]: "scripted/plain" }),
      ],
      [fresh({ reasoning_effort: "high" }), "use one of {}, or leave {} out", (list, field) => eachAs(field, list)],
      [
        after(() => configure(box, { toolset: "codex", maxRunning: 1, maxLogicalAgents: 1 }), { task_name: "surplus" }),
        "give the work to one of them with {}",
        instead((how) => more(how, "blocker")),
      ],
    ]);
  },
  setup("codex", ["--no-session"]),
);
