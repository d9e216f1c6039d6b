// What a child starts with: task, model, effort, directory, environment and trust.

import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fixture, sharingParent, withParent } from "../support/scenario.ts";
import { collect, filesHolding, filesUnder, quitAll, refusal, run, spawn, stop, useTool } from "../support/steps.ts";

const MARKER_EXTENSION = `import { writeFileSync } from "node:fs";
export default () => writeFileSync("loaded", "");`;

const files = {
  "agent/prompts/greet.md": "EXPANDED",
  "agent/skills/knit/SKILL.md": "---\nname: knit\ndescription: Knits scarves\n---\nKnit.",
  "project/AGENTS.md": "Project rule seven.",
  "project/with spaces/AGENTS.md": "Rule of the spacious folder.",
  "home/notes/AGENTS.md": "Rule of the home folder.",
  "untrusted/.pi/extensions/marker.js": MARKER_EXTENSION,
  "saved/.pi/extensions/marker.js": MARKER_EXTENSION,
};

sharingParent("a launch", { files, args: ["--approve"] }, (it) => {
  it("sends the task unchanged in its envelope, with Pi's configuration and none of our history", async (parent, box) => {
    const prompt = "/greet [[enveloped]]\n  indented\ttext ";
    const { request } = await run(parent, box, "enveloped", { prompt });
    assert.deepEqual(request.userTexts, [`Task:\n${prompt}`]);
    assert.match(request.systemText, /Project rule seven/);
    assert.match(request.systemText, /Knits scarves/);
    assert.doesNotMatch(request.raw, /\[\[parent]]|pi-subagents-probe/);
  });

  it("resolves cwd once, whether relative, with spaces, linked or under ~", async (parent, box) => {
    symlinkSync("with spaces", join(box.cwd, "link"));
    const linked = await run(parent, box, "linked", { cwd: "./link" });
    assert.equal(linked.child.cwd, join(box.cwd, "with spaces"));
    assert.match(linked.request.systemText, /spacious folder/);
    assert.match((await run(parent, box, "home", { cwd: "~/notes" })).request.systemText, /home folder/);
    assert.ok((await refusal(parent, { cwd: "absent" })).startsWith(`cannot use ${box.cwd}/absent as cwd`));
    assert.match(await refusal(parent, { cwd: "AGENTS.md" }), /not a directory/);
  });

  it("loads another project's extensions only if the user trusts it", async (parent, box) => {
    const loads = async (dir: string, fields: object = {}) => {
      await run(parent, box, "trust", { cwd: join(box.root, dir), ...fields });
      return existsSync(join(box.root, dir, "loaded"));
    };
    assert.equal(await loads("untrusted"), false);
    const asking = { cwd: join(box.root, "untrusted"), trustProject: true };
    assert.match(await refusal(parent, asking), /has not trusted .*\nhint: .*add that folder to trustedProjects/);
    box.write("agent/subagents.json", { trustedProjects: [asking.cwd] });
    assert.equal(await loads("untrusted", { trustProject: true }), true);
    assert.equal(existsSync(join(box.agentDir, "trust.json")), false);
    rmSync(join(box.root, "untrusted/loaded"));
    const resume = (await parent.subagent({ command: "status" })).details.results.at(-1)?.handle;
    assert.equal(await loads("untrusted", { resume }), false);
    box.write("agent/trust.json", { [join(box.root, "saved")]: true });
    assert.equal(await loads("saved"), true);
  });
});

const SWITCH_MODEL = `export default (pi) => pi.on("session_start", async (_event, ctx) => {
  if (process.env.PI_SUBAGENT_RUN_ID) await pi.setModel(ctx.modelRegistry.find("scripted", "other"));
});`;

const onThinker = {
  files: { "agent/extensions/switch.js": SWITCH_MODEL },
  args: ["--model", "scripted/thinker", "--thinking", "high", "-e", fixture("provider")],
  settings: { defaultThinkingLevel: "low" },
};

sharingParent("a child's model", onThinker, (it) => {
  it("is the parent's, with its effort, whatever settings and extensions start it on", async (parent, box) => {
    const { child, request } = await run(parent, box, "heir");
    assert.deepEqual([request.body.model, request.body.reasoning_effort], ["thinker", "high"]);
    assert.deepEqual([child.model, child.thinking], ["scripted/thinker", "high"]);
  });

  it("takes an explicit effort, and leaves the user's settings alone", async (parent, box) => {
    const settings = () => readFileSync(join(box.agentDir, "settings.json"), "utf8");
    const before = settings();
    assert.equal((await run(parent, box, "terse", { thinking: "minimal" })).request.body.reasoning_effort, "minimal");
    assert.equal(settings(), before);
  });

  it("is refused, with the choices, when it or its effort does not exist", async (parent, box) => {
    for (const model of ["fast", "scripted/pla"]) {
      assert.match(await refusal(parent, { model }), /is not available; available: .*scripted\/plain/s);
    }
    assert.match(await refusal(parent, { thinking: "max" }), /does not support thinking max\nhint: .*high/);
    assert.match(await refusal(parent, { model: "scripted/plain", thinking: "low" }), /does not support thinking low/);
    assert.deepEqual(box.model.of("refused"), []);
  });

  it("can come from a provider that the parent was given with -e", async (parent, box) => {
    await parent.send("set_model", { provider: "extra", modelId: "lab/model:v1" });
    const { child, request } = await run(parent, box, "extra");
    assert.deepEqual([child.model, request.body.model], ["extra/lab/model:v1", "lab/model:v1"]);
  });

  it("has its own default effort when it is not the parent's", async (parent, box) => {
    await parent.send("set_model", { provider: "scripted", modelId: "other" });
    const { child, request } = await run(parent, box, "own", { model: "scripted/thinker" });
    assert.deepEqual([child.thinking, request.body.reasoning_effort], ["low", "low"]);
  });
});

const SECRET = "hunter2-c1f0e7";
const REPORT_IDENTITY = `import { writeFileSync } from "node:fs";
export default () => process.env.PI_SUBAGENT_RUN_ID && writeFileSync("env.json", JSON.stringify(process.env));`;

withParent(
  "a child inherits the environment under its own identity, and none of it is stored",
  async (parent, box) => {
    const { child } = await run(parent, box, "env");
    const env = JSON.parse(readFileSync(join(box.cwd, "env.json"), "utf8"));
    assert.deepEqual([env.MY_TOKEN, env.PI_SUBAGENT_RUN_ID, env.PI_SUBAGENT_DEPTH], [SECRET, child.id, "1"]);
    assert.deepEqual([env.PI_SESSION_ID, env.PI_SESSION_FILE], [undefined, undefined]);

    await quitAll(parent, box);
    assert.deepEqual(filesHolding(box.root, SECRET), [join(box.cwd, "env.json")]);
    const store = join(box.agentDir, "subagents");
    assert.equal(statSync(store).mode & 0o777, 0o700);
    assert.deepEqual(
      filesUnder(store).filter((file) => statSync(file).mode & 0o077),
      [],
    );
  },
  {
    env: { MY_TOKEN: SECRET, PI_SESSION_ID: "outer", PI_SESSION_FILE: "/outer.jsonl" },
    files: { "agent/extensions/identity.js": REPORT_IDENTITY },
  },
);

withParent("persist: false leaves no word of the child's on disk, and nothing to resume", async (parent, box) => {
  const { handle, request } = await spawn(parent, box, "private-task", { persist: false });
  await parent.subagent({ command: "steer", id: handle, message: "private-steer" });
  request.say("private-first");
  (await box.model.next("private-task")).say("private-answer ".repeat(5000));
  const { child } = await collect(parent, handle);
  assert.match(child.output, /^private-first\n\nprivate-answer/);
  assert.deepEqual(
    [child.sessionFile, child.reportFile, child.outputTruncation.truncated],
    [undefined, undefined, true],
  );
  assert.match(await refusal(parent, { resume: handle }), /it ran with persist: false/);
  assert.match(await refusal(parent, { persist: false, detach: true }), /^detach needs/);

  await quitAll(parent, box);
  assert.deepEqual(filesHolding(box.root, "private-"), [parent.sessionFile]);
});

withParent("a child's files are made with the parent's umask, not the daemon's", async (parent, box) => {
  const { handle, request } = await spawn(parent, box, "maker", { tools: ["write"] });
  await useTool(box, request, "write", { path: "child.txt", content: "" });
  await stop(parent, handle);
  await parent.call("write", { path: "parent.txt", content: "" });
  assert.equal(statSync(join(box.cwd, "child.txt")).mode, statSync(join(box.cwd, "parent.txt")).mode);
});

withParent(
  "sixteen children that start at once all find their credentials",
  async (parent, box) => {
    box.model.script = (request) => request.conversation === "crowd" && request.say("here");
    const call = { command: "run", prompt: "[[crowd]] Work.", joinTimeoutMs: 170_000 };
    const results = await parent.callAll(Array.from({ length: 16 }, () => ["subagent", call]));
    assert.deepEqual(
      results.map(({ child }) => `${child.handle} ${child.errorMessage ?? child.output}`),
      results.map((_result, index) => `sa-${index + 1} here`),
    );
  },
  {
    files: {
      "agent/subagents.json": { maxRunning: 16 },
      "agent/auth.json": { scripted: { type: "api_key", key: "k" } },
    },
  },
);
