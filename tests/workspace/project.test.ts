// A real Node project at default settings, with real Pi as parent and children.

import assert from "node:assert/strict";
import { dirname } from "node:path";
import { Repository } from "../../tools/rig/repository.ts";
import { withParent } from "../support/scenario.ts";
import { collect, spawn, useTool } from "../support/steps.ts";

const PACKAGES = ["red", "green", "blue"];

withParent("three artisans run the project's tests on their own code, and their changes land", async (parent, box) => {
  box.write("project/package.json", {
    private: true,
    workspaces: ["packages/*"],
    scripts: { test: "node --env-file=.env --test" },
  });
  for (const name of PACKAGES) {
    box.write(`project/packages/${name}/package.json`, { name, version: "1.0.0" });
    box.write(`project/packages/${name}/index.js`, "module.exports = 1;\n");
  }
  const repository = new Repository(box, "printf 'node_modules/\\n.env\\nplans/\\nAGENTS.md\\n' > .gitignore");
  const node = `PATH=${dirname(process.execPath)}:${process.env.PATH}`;
  repository.sh(`${node} npm install --offline --no-audit --no-fund; echo WANTED=2 > .env; echo mine >> lines`);
  box.write("project/AGENTS.md", "House rule.");
  box.write("AGENTS.md", "Street rule.");

  const artisans = [];
  for (const name of PACKAGES) artisans.push({ name, ...(await spawn(parent, box, name, { agent: "artisan" })) });
  await Promise.all(
    artisans.map(async ({ name, request }) => {
      assert.match(request.systemText, /Street rule\..*House rule\./s);
      const content = `require("assert").equal(require("${name}"), process.env.WANTED);\n`;
      request = await useTool(box, request, "write", { path: `${name}.test.js`, content });
      request = await useTool(box, request, "bash", { command: `${node} npm test` });
      assert.match(request.news.join(), /fail 1/);
      request = await useTool(box, request, "write", {
        path: `packages/${name}/index.js`,
        content: "module.exports = 2;\n",
      });
      request = await useTool(box, request, "write", { path: `plans/${name}.md`, content: "Next.\n" });
      request = await useTool(box, request, "bash", { command: `${node} npm test` });
      assert.match(request.news.join(), /pass 1\b.*fail 0/s);
      request.say("The tests pass.");
    }),
  );
  for (const { name, handle } of artisans) {
    const files = [`${name}.test.js`, `packages/${name}/index.js`, `plans/${name}.md`].sort();
    assert.deepEqual((await collect(parent, handle)).child.workspace, { status: "integrated", files, fileCount: 3 });
  }
  assert.match(repository.sh(`${node} npm test; tail -1 lines`), /pass 3\b.*mine\n$/s);
});
