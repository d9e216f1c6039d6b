// The README's example, from the user's prompt to both reports, at default settings and in each wire format.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../tools/rig/repository.ts";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";
import { withParent } from "../support/scenario.ts";
import { useTool } from "../support/steps.ts";

const [, PROMPT] = /Start Pi and ask: \*"(.+?)"\*/.exec(readFileSync(join(REPOSITORY, "README.md"), "utf8")) ?? [];
const FOLDERS = ["src", "tests"];
const files = { "project/src/sum.js": "// TODO: overflow\n", "project/tests/sum.test.js": "// TODO: no cases\n" };

for (const provider of ["anthropic", "responses", "codex", "gemini", "chatGateway"] as const) {
  withParent(
    `on ${provider}, the README's example brings back both reports without another prompt`,
    async (parent, box) => {
      new Repository(box);
      box.write("project/src/draft.js", "// TODO: uncommitted\n");
      assert.match(PROMPT ?? "", /src\/ and tests\//);
      await parent.send("prompt", { message: `[[parent]] ${PROMPT}` });
      (await parent.nextRequest()).thinks = true;
      await parent.callAll(FOLDERS.map((it) => ["subagent", { command: "spawn", prompt: `[[${it}]] Review ${it}/.` }]));
      await parent.finish();

      for (const folder of FOLDERS) {
        const first = await box.model.next(folder);
        assert.deepEqual(first.toolNames, ["find", "grep", "ls", "read"]);
        first.thinks = true;
        const listed = await useTool(box, first, "ls", { path: folder });
        const [file] = listed.news.join().split("\n");
        const read = await useTool(box, listed, "read", { path: `${folder}/${file}` });
        read.say(`Finding in ${folder}/${file}: ${read.news.join().trim()}`);
      }

      const reports = ["src/draft.js: // TODO: uncommitted", "tests/sum.test.js: // TODO: no cases"];
      // The reports come in one turn if the children end close together, and otherwise in two.
      let woken = await parent.nextRequest();
      if (!reports.every((report) => woken.userTexts.join().includes(report))) {
        woken.say("One is in.");
        woken = await parent.nextRequest();
      }
      for (const report of reports) assert.equal(woken.userTexts.join().split(report).length, 2, report);
      assert.deepEqual(await parent.finish(), []);
    },
    { provider, files, warmStart: true },
  );
}
