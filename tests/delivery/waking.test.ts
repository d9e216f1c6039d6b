// Delivery at default settings: the report comes to the parent's model by itself.

import assert from "node:assert/strict";
import { CHILD_TOKENS } from "../../tools/rig/model.ts";
import { sharingParent } from "../support/scenario.ts";
import { collect, heardOf, notified, spawn, status } from "../support/steps.ts";

sharingParent("by default, a report", {}, (it) => {
  it("wakes an idle parent, is charged once, and can still be had by handle", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "waker");
    await parent.finish();
    request.say("The wick is untrimmed.");
    assert.match((await parent.nextRequest()).news.join(), /sa-1 completed.*untrimmed/s);
    assert.equal((await status(parent, handle)).child.unread, false);
    assert.equal((await collect(parent, handle)).child.output, "The wick is untrimmed.");
    assert.deepEqual([await parent.finish(), await parent.chargedTokens()], [[], CHILD_TOKENS]);
  });

  it("reaches a busy parent once, at the end of its turn", async (parent, box) => {
    const { handle, request } = await spawn(parent, box, "busy");
    request.say("Found it.");
    await heardOf(parent, handle);
    const further = await parent.finish();
    assert.deepEqual(
      further.map(({ news }) => news.join().includes("Found it.")),
      [true],
    );
  });

  it("starts no turn after an abort or with wake: false, and goes with the next prompt", async (parent, box) => {
    for (const how of ["abort", "wake: false"]) {
      const { handle, request } = await spawn(parent, box, "quiet", how === "abort" ? {} : { wake: false });
      await (how === "abort" ? parent.send("abort") : parent.finish());
      request.say(`After ${how}.`);
      await notified(parent, handle);
      assert.equal(parent.isBusy, false);
      assert.ok((await parent.turn()).news.join().includes(`After ${how}.`), how);
      assert.deepEqual(await parent.finish(), []);
    }
  });
});
