// `resultSchema` and `submit_result`.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { sharingParent } from "../support/scenario.ts";
import { collect, refusal, run, spawn, standing, useTool } from "../support/steps.ts";

const resultSchema = {
  type: "object",
  properties: { summary: { type: "string" } },
  required: ["summary"],
  additionalProperties: false,
};

sharingParent("a structured result", { files: { "project/tasks/review.txt": "[[review]] Review." } }, (it) => {
  it("goes back with the reason while invalid, and is returned once valid", async (parent, box) => {
    const fields = { prompt: "", taskFile: "tasks/review.txt", agent: "review", resultSchema };
    let { handle, request } = await spawn(parent, box, "review", fields);
    assert.deepEqual(request.toolNames, ["find", "grep", "ls", "read", "submit_result"]);
    assert.match(request.raw, /summary/);
    const misfits: [unknown, RegExp][] = [
      [{ summary: 7 }, /value\/summary: 7 is not of type "string"/],
      [{ summary: "ok", extra: 1 }, /extra/],
      [{}, /"summary" is a required property/],
    ];
    for (const [value, reason] of misfits) {
      request = await useTool(box, request, "submit_result", { value });
      assert.match(String(request.news), reason);
    }
    for (const value of [{ summary: "draft" }, { summary: "fine \u2028 😀" }, { summary: null }]) {
      request = await useTool(box, request, "submit_result", { value });
    }
    request.say("Reviewed.");
    const { isError, text, child } = await collect(parent, handle);
    assert.deepEqual([isError, child.result, child.output], [false, { summary: "fine \u2028 😀" }, "Reviewed."]);
    assert.match(text, /^Result: {"summary":"fine /m);

    const resumed = await run(parent, box, "review", { resume: handle, resultSchema: "none" });
    assert.deepEqual([resumed.request.toolNames, resumed.child.result], [["find", "grep", "ls", "read"], undefined]);
  });

  it("may be any value, and needs no other tool and no last word", async (parent, box) => {
    const cases = [
      [{ type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "integer" } } }, [1, 2]],
      [{ type: ["boolean", "null"] }, null],
      [JSON.stringify({ type: "string" }), '{"a": 1}'],
    ];
    for (const [resultSchema, value] of cases) {
      const { handle, request } = await spawn(parent, box, "any", { tools: [], resultSchema });
      assert.deepEqual(request.toolNames, ["submit_result"]);
      (await useTool(box, request, "submit_result", { value })).say("");
      const { child } = await collect(parent, handle);
      assert.deepEqual([standing(child), child.result], ["completed", value]);
    }
  });

  it("that is missing fails the task, and one that is valid overrides no failure", async (parent, box) => {
    const prose = await spawn(parent, box, "prose", { resultSchema });
    prose.request.say('{"summary": "only in words"}');
    const missing = await collect(parent, prose.handle);
    assert.deepEqual([missing.isError, standing(missing.child), missing.child.result], [true, "failed", undefined]);
    assert.match(missing.text, /without a valid submit_result.*only in words/s);

    const { handle, request } = await spawn(parent, box, "doomed", { resultSchema });
    (await useTool(box, request, "submit_result", { value: { summary: "early" } })).fail(401, "bad key");
    const { isError, child } = await collect(parent, handle);
    assert.deepEqual([isError, standing(child), child.errorKind], [true, "failed", "provider"]);
  });

  it("too long to show is whole in a file", async (parent, box) => {
    const value = { summary: "long ".repeat(40_000) };
    const { handle, request } = await spawn(parent, box, "long", { resultSchema });
    (await useTool(box, request, "submit_result", { value })).say("Done.");
    const { text, child } = await collect(parent, handle);
    assert.deepEqual([child.result, text.includes(String(child.resultFile))], [undefined, true]);
    assert.deepEqual(JSON.parse(readFileSync(String(child.resultFile), "utf8")), value);
  });

  it("is refused at once if its schema is invalid, too deep, or not complete in itself", async (parent, box) => {
    const nested = (depth: number): object => (depth === 0 ? {} : { items: nested(depth - 1) });
    const cases: [unknown, RegExp][] = [
      [{ type: "strng" }, /resultSchema is invalid/],
      ["{not json", /resultSchema is not JSON: .*column 2/],
      [nested(40), /nested more than 32 deep/],
      [nested(500), /less deeply nested/],
      [{ $ref: "other.json" }, /refers outside itself/],
      [{ items: { $ref: `${box.model.url}/schema.json` } }, /refers outside itself/],
    ];
    for (const [resultSchema, cause] of cases) {
      assert.match(await refusal(parent, { resultSchema }), cause);
      assert.match(await refusal(parent, { tasks: [{ resultSchema }] }), cause);
    }
  });
});
