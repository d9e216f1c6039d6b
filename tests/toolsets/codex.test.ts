// The `codex` toolset.

import assert from "node:assert/strict";
import type { Parent } from "../../tools/rig/parent.ts";
import { sharingParent, withParent } from "../support/scenario.ts";
import { notified, useTool } from "../support/steps.ts";
import { delivered, fieldsOf, PI_TOOLS, refused, settles } from "./steps.ts";

const TOOLS = [
  "chimera_stats",
  "followup_task",
  "get_agent_report",
  "interrupt_agent",
  "list_agents",
  "list_models",
  "send_message",
  "spawn_agent",
];

/** A project's file as that package's users have it. */
const PROJECT = {
  maxResidentThreads: 4,
  maxActiveChildTurns: 3,
  waitAgentEnabled: true,
  userInputRouting: "mailbox",
  defaultChildInstructions: "Keep to the house rules.",
  defaultChildModel: "scripted/other",
  defaultChildReasoning: "max",
  autoCompactHistory: true,
  maxChildTurnRetries: 2,
  budgetLimit: 0,
  haltOnEscape: true,
  timeReminderIntervalSeconds: 0,
  roles: {
    reviewer: {
      description: "Finds defects",
      model: "scripted/thinker",
      reasoning: "max",
      instructions: "Edit nothing.",
    },
  },
};

const setup = {
  files: {
    "agent/subagents.json": { toolset: "codex" },
    "project/.pi/subagents.json": PROJECT,
    "project/file.txt": "",
  },
  args: ["--approve", "--models", "scripted/plain,scripted/thinker"],
};

async function json(parent: Parent, tool: string, args: object = {}) {
  return JSON.parse((await parent.call(tool, args)).text);
}

/** Returns once the daemon has the call. */
async function beginWait(parent: Parent) {
  const from = parent.records.length;
  const result = parent.call("wait_agent", {});
  await parent.record("the wait to start", ({ type }) => type === "tool_execution_start", from);
  await parent.command("/subagents list");
  return { result };
}

sharingParent("the codex toolset", setup, (it) => {
  it("offers its tools, which start no daemon before the first agent", async (parent, box) => {
    const request = await parent.turn();
    assert.deepEqual(request.toolNames, [...PI_TOOLS, ...TOOLS, "wait_agent"].sort());
    const { model, agent_type } = fieldsOf(request, "spawn_agent");
    assert.match(String(model?.description), /scripted\/plain, scripted\/thinker\./);
    assert.match(String(agent_type?.description), /reviewer: Finds defects/);
    assert.deepEqual((await json(parent, "list_models")).models, ["scripted/plain", "scripted/thinker"]);
    assert.deepEqual(await json(parent, "list_agents"), { agents: [] });
    assert.equal((await json(parent, "chimera_stats")).agents, 0);
    assert.match(await refused(parent, "get_agent_report", { target: "nobody" }), /^unknown subagent/);
    assert.match(await refused(parent, "followup_task", { target: "nobody", message: "Hi." }), /^unknown subagent/);
    assert.deepEqual(box.journals(), []);
  });

  it("spawns, messages, awaits and follows up an agent by name", async (parent, box) => {
    const spawn = { task_name: "audit", message: "[[audit]] Check.", agent_type: "reviewer" };
    assert.match((await parent.call("spawn_agent", spawn)).text, /task_name audit, reviewer, scripted\/thinker, high/);
    const first = await box.model.next("audit");
    assert.match(first.systemText, /Edit nothing\./);
    await parent.call("send_message", { target: "/root/audit", message: "Mind the cache." });
    const second = await useTool(box, first, "read", { path: "file.txt" });
    assert.match(second.news.join(), /Mind the cache\./);
    await parent.call("followup_task", { target: "audit", message: "And the index." });
    const third = await useTool(box, second, "read", { path: "file.txt" });
    assert.match(third.news.join(), /And the index\./);
    assert.equal((await parent.call("wait_agent", { timeout_ms: 1 })).details.waitExpired, true);
    assert.equal((await json(parent, "get_agent_report", { target: "audit" })).available, false);
    const { result } = await beginWait(parent);
    third.say("One defect.");
    assert.equal((await result).child.output, "One defect.");

    const late = await refused(parent, "send_message", { target: "audit", message: "Hello?" });
    assert.match(late, /^cannot steer sa-1: it finished .* followup_task$/s);
    const { child } = await parent.call("followup_task", { target: "sa-1", message: "Confirm the fix." });
    assert.deepEqual([child.name, child.agent, child.thinking], ["audit", "reviewer", "high"]);
    const again = await box.model.next("audit");
    assert.deepEqual(
      [again.userTexts[0], again.userTexts.at(-1)],
      ["Task:\n[[audit]] Check.", "Task:\nConfirm the fix."],
    );
    await settles(parent);
    again.say("Fixed.");
    await notified(parent, child.handle);
    assert.match((await parent.turn()).news.join(), /scripted\/thinker, high.*Fixed\.$/s);
    await settles(parent);
  });

  it("pages a long answer without loss", async (parent, box) => {
    const { child } = await parent.call("spawn_agent", { task_name: "essay", message: "[[essay]] Write." });
    const request = await box.model.next("essay");
    assert.deepEqual([request.body.model, request.toolNames.includes("edit")], ["other", true]);
    assert.match(request.systemText, /Keep to the house rules\./);
    const essay = Array.from({ length: 3000 }, (_, line) => `${line}😀é`).join("\n");
    request.say(essay);
    assert.match(await delivered(parent, child.handle), /Output truncated.*get_agent_report/);
    const pages: string[] = [];
    for (let offset = 0; offset !== null; ) {
      const page = await json(parent, "get_agent_report", { target: "essay", offset });
      assert.deepEqual([page.available, page.complete], [true, true]);
      pages.push(page.text);
      offset = page.next_offset;
    }
    assert.deepEqual([pages.length, pages.join("")], [3, essay]);
    assert.match(await refused(parent, "get_agent_report", { target: "essay", offset: -1 }), /^offset cannot be -1/);
  });

  it("lets the user talk while an agent works, then interrupts and counts it", async (parent, box) => {
    await parent.call("spawn_agent", { task_name: "slow", message: "[[slow]] Work.", agent_type: "scout" });
    const request = await box.model.next("slow");
    const interrupted = async (message: string) => {
      const { result } = await beginWait(parent);
      await parent.send("prompt", { message, streamingBehavior: "steer" });
      return [(await result).text.split("\n")[0], (await parent.turn()).news.at(-1)];
    };
    assert.deepEqual(await interrupted("Prefer small fixes."), [
      "Mailbox message received. Message from the user: Prefer small fixes.",
      "Message from the user:\nPrefer small fixes.",
    ]);
    assert.deepEqual(await interrupted("!Stop and think."), ["Wait interrupted by new input.", "Stop and think."]);
    assert.deepEqual(await interrupted("/subagents steer Think."), ["Wait interrupted by new input.", "Think."]);
    assert.match(await parent.command("/subagents tell slow Skip the docs."), /Steering queued/);
    assert.match((await useTool(box, request, "read", { path: "file.txt" })).news.join(), /Skip the docs\./);

    assert.match((await parent.call("interrupt_agent", { target: "slow" })).text, /cancelled.*use followup_task/s);
    const { agents } = await json(parent, "list_agents");
    assert.deepEqual(
      agents.map(({ path, nickname, status }: Record<string, string>) => `${path} ${nickname} ${status}`),
      ["/root/audit sa-2 completed", "/root/essay sa-3 completed", "/root/slow sa-4 cancelled"],
    );
    const stats = await json(parent, "chimera_stats");
    assert.deepEqual([stats.agents, stats.turns_by_status, stats.messages], [3, { cancelled: 1, completed: 3 }, 3]);
    assert.equal(stats.tokens, await parent.chargedTokens());
    await settles(parent);
  });

  it("forks all of the conversation, or its latest turns", async (parent, box) => {
    const fork = async (task_name: string, fork_turns: unknown) => {
      await parent.call("spawn_agent", { task_name, message: "Carry on.", fork_turns });
      // It has the parent's tag, from the parent's prompts.
      const { userTexts } = await box.model.next("parent");
      await parent.call("interrupt_agent", { target: task_name });
      assert.match(userTexts.at(-2) ?? "", /conversation so far is your parent's/);
      return userTexts.toSpliced(-2, 1);
    };
    const { userTexts } = await parent.turn();
    assert.deepEqual(await fork("whole", "all"), [...userTexts, "Task:\nCarry on."]);
    assert.deepEqual(await fork("recent", 1), [userTexts.at(-1), "Task:\nCarry on."]);
  });

  it("lets a general agent ask its parent, and delegate", async (parent, box) => {
    await parent.call("spawn_agent", { task_name: "lead", message: "[[lead]] Plan." });
    const answered = useTool(box, await box.model.next("lead"), "message", { text: "Which API?", wait: true });
    assert.match(
      (await parent.call("wait_agent", {})).text,
      /^Mailbox message received\. Message from sa-\d+ .*Which API/,
    );
    await parent.call("send_message", { target: "lead", message: "The new one." });
    assert.match((await answered).news.join(), /The new one\./);

    (await answered).call("subagent", { agent: "specialist", task: "[[below]] Solve." });
    await box.model.next("below");
    const { path } = (await json(parent, "list_agents")).agents.at(-1);
    assert.match(path, /^\/root\/lead\/sa-\d+$/);
    assert.equal((await parent.call("interrupt_agent", { target: path })).child.agent, "specialist");
    await parent.call("interrupt_agent", { target: "lead" });
  });

  it("is refused in its own words, and still takes subagent", async (parent) => {
    const spawn = { task_name: "fresh", message: "Work." };
    const cases: [object, RegExp][] = [
      [{ task_name: "Audit" }, /^\/root\/audit already exists\nhint: .*followup_task/],
      [{ task_name: "a/b" }, /^task_name cannot be "a\/b": it may hold only/],
      [{ task_name: "x".repeat(65) }, /it must have 1 to 64 characters/],
      [{ task_name: "sa-9" }, /it is reserved/],
      [{ agent_type: "scuot" }, /^unknown role "scuot".*leave agent_type out$/s],
      [{ reasoning_effort: "high" }, /does not support reasoning_effort high/],
      [{ fork_turns: "some" }, /^fork_turns cannot be "some"/],
      [{ message: " " }, /^a launch needs message/],
    ];
    for (const [args, expected] of cases)
      assert.match(await refused(parent, "spawn_agent", { ...spawn, ...args }), expected);
    const unknown = await refused(parent, "interrupt_agent", { target: "audti" });
    assert.match(unknown, /^unknown subagent "audti"\nhint: .* audit, essay, slow/);
    assert.match(await refused(parent, "wait_agent", { timeout_ms: -5 }), /^timeout_ms cannot be -5/);
    assert.equal((await parent.subagent({ action: "status", id: "essay" })).child.name, "essay");
  });
});

const EXEC = `export default (pi) => pi.registerTool({
  name: "exec_command", label: "Exec", description: "A shell", parameters: { type: "object", properties: {} },
  execute: async () => ({ content: [] }),
});`;

withParent(
  "without wait_agent, with one agent allowed, and with a shell tool in place of Pi's own",
  async (parent, box) => {
    assert.deepEqual((await parent.turn()).toolNames, [...TOOLS, "exec_command"].sort());
    await parent.call("spawn_agent", { task_name: "only", message: "[[only]] Look.", agent_type: "scout" });
    const request = await box.model.next("only");
    assert.deepEqual(request.toolNames, ["find", "grep", "ls", "read"]);
    request.say("Seen.");
    assert.match(await delivered(parent, "sa-1"), /Seen\.$/);
    const second = await refused(parent, "spawn_agent", { task_name: "more", message: "Look." });
    assert.match(second, /^this session may have 1 agent \(maxLogicalAgents\)/);
    assert.equal((await parent.call("followup_task", { target: "only", message: "Again." })).child.handle, "sa-2");
  },
  {
    files: {
      "agent/subagents.json": { toolset: "codex", waitAgentEnabled: false, maxLogicalAgents: 1 },
      "agent/extensions/exec.js": EXEC,
    },
    args: ["--no-builtin-tools"],
  },
);
