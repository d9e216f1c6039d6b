import assert from "node:assert/strict";
import { type Step, script } from "../../tools/rig/fake/script.ts";
import { until } from "../../tools/rig/wait.ts";
import { type Bench, onBench, verdict } from "../support/bench.ts";
import { OBEY, Puppet } from "../support/puppet.ts";

const roles = {
  lead: { description: "Leads", tools: ["read", "edit"], spawn: ["lead", "helper"] },
  helper: { description: "Helps", tools: ["read", "edit", "bash"] },
};
const STRAY: Step = { shell: "echo; exec sleep 600", setsid: true };

onBench("the daemon refuses what is beyond a child's grant, whatever its extension asks", async (bench) => {
  bench.settings({ maxDepth: 2, roles });
  const [lead, stranger] = await Promise.all([
    Puppet.spawn(bench, { agent: "lead", tools: ["read"] }),
    Puppet.spawn(bench, { agent: "helper" }),
  ]);
  const launch = (fields: object): Step => ({ call: { command: "spawn", agent: "helper", prompt: OBEY, ...fields } });
  const beyond: [Step, RegExp][] = [
    [launch({ agent: "general" }), /may not launch the role "general"/],
    [launch({ agent: "" }), /needs a role/],
    [launch({ tools: ["bash"] }), /bash/],
    [launch({ tools: ["edit"] }), /edit/],
    [launch({ model: "fake/thinker" }), /may not choose the model/],
    [launch({ cwd: ".." }), /may not work outside/],
    [launch({ detach: true }), /may not detach/],
    [launch({ trustProject: true }), /may not trust/],
    [launch({ resume: stranger.handle }), /unknown subagent/],
    [launch({ resume: stranger.child.sessionFile }), /may not resume a file/],
    [launch({ prompt: "", tasks: [{ prompt: OBEY }, { prompt: OBEY, agent: "general" }] }), /^tasks\[1\]: you may not/],
    [{ call: { command: "stop", id: stranger.handle } }, /unknown subagent/],
    [{ call: { command: "stop", id: lead.handle } }, /unknown subagent/],
    [{ call: { command: "status", id: stranger.child.id } }, /unknown subagent/],
    [{ call: { command: "wait", ids: [stranger.handle] } }, /unknown subagent/],
    [{ call: { command: "steer", id: stranger.handle, message: "hi" } }, /unknown subagent/],
    [{ message: { text: "hi" } }, /role may not send/],
    [{ message: { wait: true } }, /role may not send/],
  ];
  for (const [step, cause] of beyond) assert.match(await lead.refusal(step), cause);
  assert.match(await stranger.refusal(launch({})), /may not launch subagents/);

  const second = await lead.spawn({ agent: "lead" });
  assert.deepEqual([second.handle, second.child.parent, second.child.tools], ["sa-3", lead.handle, ["read"]]);
  assert.match(await second.refusal(launch({})), /room under maxDepth/);
  const listed = (await lead.call({ command: "status" })).details.results;
  assert.deepEqual([listed.map(({ handle }) => handle), bench.deeds("start").length], [["sa-3"], 3]);

  // A grant is fixed at launch, and only the depth that the user allows is read again.
  bench.settings({ maxDepth: 3, roles: { ...roles, lead: { ...roles.lead, spawn: ["general"] } } });
  assert.match(await lead.refusal(launch({ agent: "general" })), /may not launch the role/);
  assert.match(await second.refusal(launch({})), /may not launch subagents/);
});

/** Each way of ending a node, and the cause that its descendants then end with. */
const ENDINGS: [name: string, end: (bench: Bench, node: Puppet) => Promise<unknown>, cause: string][] = [
  ["stopping", (bench, node) => bench.stop(node.child), "stop"],
  ["killing", (bench, node) => bench.end(bench.deeds("start", node.child)[0]?.pid ?? assert.fail()), "parent_lost"],
  ["killing the supervisor of", (bench, node) => bench.end(bench.supervisor(node.child)), "parent_lost"],
  ["finishing", (_, node) => node.finish(), "shutdown"],
];

for (const [name, end, cause] of ENDINGS) {
  onBench(`${name} a node leaves none of its descendants, and all of its ancestors`, async (bench) => {
    bench.settings({ maxDepth: 4, roles });
    const nodes = [await Puppet.spawn(bench, { agent: "lead" })];
    for (let depth = 2; depth <= 4; depth++) nodes.push(await (nodes.at(-1) as Puppet).spawn({ agent: "lead" }));
    const [top, middle, ...below] = nodes as [Puppet, Puppet, ...Puppet[]];
    const uncle = await top.spawn({ agent: "helper" });
    for (const node of [...below, uncle]) await node.take(STRAY);
    await below[0]?.take({ ignore: ["term", "eof"] });

    for (const [node, descendants, spared] of [
      [middle, below, [top, uncle]],
      [top, [uncle], []],
    ] as const) {
      await end(bench, node);
      await bench.wait(node.child);
      // By the time that the node is reported, with no further wait.
      for (const { child } of descendants) assert.deepEqual(bench.tree(child), []);
      for (const { handle } of descendants) assert.equal((await bench.client.status(handle)).state.cause, cause);
      for (const { handle } of spared) assert.equal(verdict(await bench.client.status(handle)), "running");
    }
    assert.deepEqual((await bench.client.snapshot()).inbox, [top.handle]);
    await bench.box.inspect("audit", "--repair");
    await until("every lock to go", () => bench.box.locks().length === 0);
  });
}

onBench("a detached tree outlives its parent, and no tree its daemon", async (bench) => {
  bench.settings({ maxDepth: 2, roles });
  const plant = async (detach: boolean) => {
    const lead = await Puppet.spawn(bench, { agent: "lead", detach });
    return [lead, await lead.spawn({ agent: "helper" })];
  };
  const nodes = (await Promise.all([plant(false), plant(true)])).flat();
  const causes = () => Promise.all(nodes.map(async ({ handle }) => (await bench.client.status(handle)).state.cause));
  await bench.client.close();
  bench.client = await bench.connect();
  for (const { child } of nodes.slice(0, 2)) await bench.wait(child);
  assert.deepEqual(await causes(), ["parent_lost", "parent_lost", undefined, undefined]);
  await bench.crashDaemon();
  assert.deepEqual(await causes(), ["parent_lost", "parent_lost", "daemon_lost", "daemon_lost"]);
  for (const { child } of nodes) assert.deepEqual(bench.tree(child), []);
});

onBench("a tree that fills every slot is refused more, and drains with the queue behind it", async (bench) => {
  bench.settings({ maxRunning: 3, maxDepth: 8, roles });
  // Each lead joins another, until one is refused.
  const chain = (depth: number): string => {
    const delegate = depth > 0 ? [{ call: { command: "run", agent: "lead", prompt: chain(depth - 1) } }] : [];
    return script([...delegate, { gate: "go" }, { say: "done" }]);
  };
  const top = (await bench.client.call({ command: "spawn", agent: "lead", prompt: chain(4) })).child;
  await until("the deepest to be refused", () => bench.deeds("gate").length > 0);
  const queued = await bench.spawn([{ say: "done" }]);
  assert.deepEqual([queued.handle, verdict(queued)], ["sa-4", "queued"]);
  bench.open("go");
  await bench.client.call({ command: "wait", all: true, ids: [top.handle, queued.handle] });
  assert.deepEqual((await bench.client.snapshot()).children.map(verdict), Array(4).fill("completed"));
});

onBench("a lead hears of its child's end once, even if the session has read that report", async (bench) => {
  bench.settings({ maxDepth: 2, roles });
  const lead = await Puppet.spawn(bench, { agent: "lead" });
  const helper = await lead.spawn({ agent: "helper" });
  const drained = lead.take({ ask: { type: "drain" } });
  await bench.record((await bench.stop(helper.child)).child);
  await drained;
  const news = async () => JSON.stringify(await lead.take({ checkpoint: "beforeSettling" }));
  assert.match(await news(), /Subagents finished: sa-2/);
  assert.doesNotMatch(await news(), /sa-2/);
  const read = async () => (await lead.call({ command: "wait" })).details.results.map(({ handle }) => handle);
  assert.deepEqual([await read(), await read()], [["sa-2"], []]);
});
