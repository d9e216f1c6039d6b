// What a script can do, and what becomes of one that is wrong.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { onBench } from "../support/bench.ts";
import { atGate, HELPERS, only, run, start, status, wait } from "./support.ts";

onBench("a script's steps wait for slots, and only its result reaches the parent", async (bench) => {
  bench.settings({ maxRunning: 2, maxQueued: 0, rejectDuplicates: true });
  const script = `// A comment first.
export const meta = { name: "double", description: "a" + "b", phases: [{ title: "One" }, "Two"] }
const SCHEMA = { type: "object", properties: { n: { type: "integer" } }, required: ["n"] }
const submit = (n) => task({ ask: { type: "submitResult", value: { n } } })
phase("One"); log("has", args)
const doubled = await pipeline(args.items,
  (item) => agent(say("word" + item), { label: "first", effort: "max", model: "sonnet" }),
  (word, item, index) => agent(submit(item * 2 + index), { schema: SCHEMA, phase: "Two" }).then(({ n }) => word + n))
const rest = await parallel([() => agent(task({ say: "", stop: "error", error: "400 no" })), () => { throw new Error("oops") }])
return { doubled, rest, total: budget.total }`;
  const [args, id] = [{ command: "workflow", script: HELPERS + script, args: '{"items": [1, 2, 3]}' }, randomUUID()];
  assert.equal(only(await bench.client.call(args, { id })).handle, "wf-1");
  assert.equal(only(await bench.client.call(args, { id })).handle, "wf-1", "a retry starts no second one");

  const done = await wait(bench, "wf-1");
  assert.deepEqual(done.result, { doubled: ["word12", "word25", "word38"], rest: [null, null], total: null });
  assert.deepEqual([done.name, done.state.status, done.state.outcome], ["double", "terminal", "completed"]);
  assert.deepEqual(done.steps, { total: 7, running: 0, completed: 6, failed: 1, reused: 0 });
  assert.deepEqual(
    done.phases.map(({ title, steps }) => `${title} ${steps.total}`),
    ["One 4", "Two 3"],
  );
  assert.match(done.text, /6 of 7 steps completed, 1 failed.*400 no.*line 9: Error: oops.*resume "wf-1"/s);
  assert.deepEqual(
    bench.client.inbox.unread.map(({ line }) => line),
    ["wf-1 completed (1 step failed)"],
  );
  assert.equal(bench.client.inbox.charges.length, 4);
  const step = await bench.client.status("sa-1");
  assert.deepEqual([step.agent, step.thinking, step.unread], ["general", "off", false]);
  assert.deepEqual((await bench.client.call({ command: "status" })).children, []);
});

onBench("a mistake that can be seen is refused with its line, and starts nothing", async (bench) => {
  const first = 'const found = await agent("Look.", { schema: { properties: { ok: { type: "boolean" } } } })\n';
  const mistakes: [string, RegExp][] = [
    [`${first}\nconst x = {;`, /line 3: SyntaxError/],
    [`import fs from "node:fs"\n${first}`, /line 1: SyntaxError.*without imports/s],
    [`${first}if (!found.ok) await agent("Fix.", { agentType: "scuot" })`, /line 2: .*scuot.*scout/s],
    [`${first}await agent("Fix.", { schema: { type: "strng" } })`, /line 2: .*invalid/],
    [`${first}await agent("Fix.", { tools: ["fly"] })`, /line 2: .*fly/],
    [`${first}await agent("Fix.", { isolation: "docker" })`, /line 2: .*isolation/],
  ];
  for (const [script, cause] of mistakes)
    assert.match(await bench.client.refusal({ command: "workflow", script }), cause);
  assert.match(await bench.client.refusal({ command: "workflow" }), /needs a script/);
  assert.match(
    await bench.client.refusal({ command: "workflow", script: "1", args: '{"a": }' }),
    /args is not valid JSON/,
  );
  assert.match(
    await bench.client.refusal({ command: "workflow", script: "1", limits: { requests: 1 } }),
    /does not take/,
  );
  assert.match(await bench.client.refusal({ command: "wait", ids: ["wf-1"] }), /unknown workflow/);
  assert.deepEqual(bench.deeds("start"), []);
});

onBench("a script that runs away fails by itself, and hurts nothing else", async (bench) => {
  const bystander = await start(bench, 'return agent(task({ gate: "go" }, { say: "fine" }))');
  const faults: [string, RegExp][] = [
    ["try { for (;;); } catch {}", /endless loop/],
    [
      'await parallel([() => { const all = []; for (;;) all.push("x".repeat(1 << 20) + all.length, new Uint8Array(1 << 24)) }])',
      /out of memory/,
    ],
    ["await new Promise(() => {})", /nothing can settle/],
    ["\nconst f = () => f() + 1; f()", /line 2: RangeError/],
    ["Date.now()", /current time is not available/],
    ["new Date()", /current time is not available/],
    ["Math.random()", /random\(\) is not available/],
    ["\n\nawait parallel([() => agent(undefined)])", /line 3: .*needs a prompt/],
    ["return { a: agent(say('a')) }", /await it first/],
    ["await pipeline(Array(4097).fill(0), (it) => it)", /limit is 4096/],
    ['\nawait agent(say("a"), { agentType: await agent(say("nobody")) })', /line 2: .*nobody/],
  ];
  for (const [script, cause] of faults) {
    const { state, isError } = await run(bench, script);
    assert.deepEqual([state.outcome, isError], ["failed", true], script);
    assert.match(state.reason ?? "", cause);
  }
  const reach = "return [typeof require, typeof process, typeof fetch, typeof performance, new Date(0).getHours()]";
  assert.deepEqual((await run(bench, reach)).result, ["undefined", "undefined", "undefined", "undefined", 0]);
  bench.open("go");
  assert.equal((await wait(bench, bystander)).result, "fine");
});

onBench("work that a script does not await is finished, and a long result is in a file", async (bench) => {
  const done = await run(bench, '[1, 2].forEach(async (n) => await agent(say("n" + n))); return "x".repeat(100000)');
  assert.deepEqual([done.steps.completed, done.result], [2, undefined]);
  assert.ok(done.text.length < 50 * 1024 && done.text.includes(done.resultFile ?? "no file"));
});

onBench("stop ends a workflow with its children", async (bench) => {
  bench.settings({ maxRunning: 2 });
  const id = await start(bench, 'await parallel([1, 2, 3, 4, 5, 6].map(() => () => agent(task({ gate: "never" }))))');
  await atGate(bench, "never", 2);
  assert.equal((await status(bench, id)).steps.running, 2);
  const { state, steps } = only(await bench.client.call({ command: "stop", id }));
  assert.deepEqual(
    [state.outcome, steps.running, bench.box.supervisors(), bench.deeds("task").length],
    ["cancelled", 0, [], 2],
  );
  assert.match(await bench.client.refusal({ command: "continue", id }), /has ended/);
});

onBench("saved scripts are found by name under the rules of trust, and one may run another", async (bench) => {
  const { box } = bench;
  box.write(
    "home/.claude/workflows/greet.js",
    '\ufeffexport const meta = { name: "hello", description: "Greets" }\r\nreturn "user " + args',
  );
  box.write("project/.pi/workflows/greet.js", 'return "project " + args');
  box.write(
    "project/.claude/workflows/Outer.JS",
    'return [await workflow("greet", 1), await workflow("none").catch((e) => e.message)]',
  );
  const result = async (name: string, trust: "untrusted" | "byDefault" | "explicit") => {
    const host = { trust, trustedProject: trust === "untrusted" ? undefined : box.cwd };
    return (await wait(bench, only(await bench.client.call({ command: "workflow", name, args: "x" }, { host })).handle))
      .result;
  };
  assert.equal(await result("hello", "untrusted"), "user x");
  assert.equal(await result("greet", "byDefault"), "user x");
  assert.equal(await result("greet", "explicit"), "project x");
  assert.match(String(await result("outer", "byDefault")), /^user 1,unknown workflow "none"/);
  assert.match(await bench.client.refusal({ command: "workflow", name: "outer" }), /not trusted/);
  assert.match(await bench.client.refusal({ command: "workflow", scriptPath: "notes.txt" }), /no script/);
  assert.match(
    (await bench.client.call({ command: "help" })).text,
    /pipeline\(items.*`greet`: Greets.*`review`: Reviews/s,
  );
});
