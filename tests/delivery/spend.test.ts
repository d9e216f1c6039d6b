// What children cost enters the parent's totals exactly once.

import assert from "node:assert/strict";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { fixture, withParent } from "../support/scenario.ts";
import { collect, heardOf, quitAll, reopen, run, spawn, status, stop, useTool } from "../support/steps.ts";

const PAID_TOOL_TOKENS = 70;

withParent(
  "usage is charged at once and only once, whatever is asked, reloaded or resumed",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "spender", { tools: ["paid"] });
    const second = await useTool(box, request, "paid");
    await parent.finish();
    second.fail(401, "bad key");
    await heardOf(parent, handle);
    const spent = CHILD_TOKENS + PAID_TOOL_TOKENS;
    assert.equal(await parent.chargedTokens(), spent);

    for (const ask of [status, collect, collect, stop])
      assert.equal((await ask(parent, handle)).child.usage.input, spent);
    await parent.finish();
    await parent.command("/do-reload");
    await run(parent, box, "spender", { resume: handle });
    await parent.finish();
    await quitAll(parent, box);

    const returned = await reopen(parent, box);
    await collect(returned, handle);
    const { tokens, cost } = await returned.send<{ tokens: { input: number }; cost: number }>("get_session_stats");
    assert.deepEqual([tokens.input, cost.toFixed(6)], [spent + CHILD_TOKENS, "0.502000"]);
  },
  { args: ["-e", fixture("tools"), "-e", fixture("controls")] },
);

withParent(
  "an interrupted request costs its latest running figure, also in an unsaved session",
  async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "cut");
    for (const output of [1, 2, 3]) {
      request.stream({ content: "." }, { usage: { prompt_tokens: 500, completion_tokens: output } });
    }
    request.stream({ reasoning_content: "Hm." });
    await status(parent, handle, ({ activity }) => activity === "thinking");
    const { usage } = (await stop(parent, handle)).child;
    assert.deepEqual([usage.input, usage.output], [500, 3]);
    await parent.finish();
    await parent.command("/do-reload");
    assert.equal((await status(parent, handle)).child.unread, false);
    assert.equal(await parent.chargedTokens(), 500);
  },
  { args: ["--no-session", "-e", fixture("controls")] },
);
