// The oldest supported Pi, as parent and child. It has no `appendUsage`, and announces some sessions twice.

import assert from "node:assert/strict";
import { join } from "node:path";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { withParent } from "../support/scenario.ts";
import { collect, handlesIn, notified, quitAll, run, spawn, stop, useTool } from "../support/steps.ts";

const pi = join(import.meta.dirname, "node_modules/.bin/pi");
const RULE = `export default (pi) =>
  pi.on("before_agent_start", ({ systemPrompt }) => ({ systemPrompt: systemPrompt + "\\nHouse rule nine." }));`;

withParent(
  "Pi 1.3.0 delegates, steers, wakes, resumes and is charged once",
  async (parent, box) => {
    assert.equal((await box.exec(pi, ["--version"])).stdout.trim(), "1.3.0");
    const { handle, request } = await spawn(parent, box, "old", { wake: true, model: "scripted/thinker" });
    await parent.subagent({ command: "steer", id: handle, message: "Be brief." });
    const second = await useTool(box, request, "read", { path: "note.txt" });
    assert.deepEqual(second.news, ["a note", "Steering instruction:\nBe brief."]);
    const { systemText } = await parent.turn();
    await parent.finish();
    second.say("Brief.");
    const woken = await parent.nextRequest();
    assert.deepEqual([handlesIn(woken.news), woken.systemText], [[handle, handle], systemText]);
    assert.match(woken.news.join("\n"), /Brief\./);
    assert.equal(await parent.chargedTokens(), 0);
    await parent.call("read", { path: "absent" });
    assert.equal(await parent.chargedTokens(), 2 * CHILD_TOKENS);
    const { child } = await collect(parent, handle);
    assert.deepEqual([child.output, child.steering[0]?.status], ["Brief.", "delivered"]);
    await run(parent, box, "old", { resume: handle, tools: [] });
    assert.equal(await parent.chargedTokens(), 3 * CHILD_TOKENS);

    const afterAbort = await spawn(parent, box, "aborted", { wake: true });
    await parent.send("abort");
    afterAbort.request.say("Unread and uncharged.");
    await notified(parent, afterAbort.handle);
    assert.equal(parent.isBusy, false);

    await parent.send("new_session");
    await parent.send("switch_session", { sessionPath: parent.sessionFile });
    const { news } = await parent.turn();
    assert.deepEqual([...new Set(handlesIn(news))], [afterAbort.handle]);
    assert.match(news.join("\n"), /Unread and uncharged/);
    for (const ask of [collect, stop]) await ask(parent, afterAbort.handle);
    assert.equal(await parent.chargedTokens(), 4 * CHILD_TOKENS);
    // This Pi reports an error of its own when it quits in the middle of a request.
    await parent.finish();
    await quitAll(parent, box);
  },
  { pi, files: { "project/note.txt": "a note", "agent/extensions/rule.js": RULE } },
);
