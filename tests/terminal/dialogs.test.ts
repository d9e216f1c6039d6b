import assert from "node:assert/strict";
import { join } from "node:path";
import { fixture } from "../support/scenario.ts";
import { inTerminal, spawnAll } from "./support.ts";

inTerminal(
  "a child's dialogs and trustProject wait for the user's own answer, also over the Hub",
  async (terminal, box) => {
    await spawnAll(terminal, box, [{ prompt: "Ask away [[asker]]", tools: ["question"] }]);
    let request = await box.model.next("asker");
    const ask = async (method: string, args: unknown[], shown: RegExp, answer: () => Promise<unknown>) => {
      request.call("question", { method, args });
      await terminal.sees(/sa-1 asks · Ask away/, shown);
      await answer();
      request = await box.model.next("asker");
      await terminal.loses(/sa-1 asks/);
      return request.news.join();
    };

    await terminal.type("half a prompt");
    // The Enter that was meant for the prompt chooses nothing, so the keys after it still count.
    const choose = () => terminal.press("Enter", "Down", "Down", "Enter");
    assert.equal(
      await ask("confirm", ["Delete it?", "rm -rf \x1b[2Jbuild"], /rm -rf build.*cancels in (2m 00|1m \d\d)s/s, choose),
      "answer: true",
    );
    await terminal.sees(/^half a prompt/m);
    await terminal.press("C-u", "M-a");
    await terminal.sees(/Thread +Details/);
    assert.equal(await ask("select", ["Which?", ["Allow", "Block"]], /Allow/, choose), 'answer: "Block"');
    await terminal.sees(/Thread +Details/);
    assert.equal(await ask("input", ["Name?"], /Name\?/, () => terminal.submit("Ada")), 'answer: "Ada"');
    assert.equal(await ask("editor", ["Edit", "a\nb"], /│ b/, () => terminal.submit("c")), 'answer: "a\\nbc"');
    assert.equal(await ask("confirm", ["Sure?", ""], /Sure\?/, () => terminal.press("Escape")), "answer: false");
    assert.equal(await ask("confirm", ["Soon?", "", { timeout: 4000 }], /Soon\?/, async () => {}), "answer: false");
    await terminal.press("Tab");
    assert.doesNotMatch(await terminal.sees(/its dialog "Soon\?" was cancelled/), /"Sure\?" was/);
    await terminal.escape(/Thread +Details/);

    box.write("other/.pi/settings.json", {});
    const launch = { command: "spawn", prompt: "[[guest]]", cwd: join(box.root, "other"), trustProject: true };
    const parent = await terminal.prompt();
    await terminal.press("M-a");
    await terminal.sees(/Thread +Details/);
    parent.call("subagent", launch);
    // Pi asks beneath the Hub, which steps aside.
    assert.doesNotMatch(await terminal.sees(/Trust this project for a subagent\?/, /other/), /Thread +Details/);
    await terminal.press("Down", "Enter");
    const refused = await box.model.next("parent");
    assert.match(refused.news.join(), /the user does not trust.*\nhint: launch it without trustProject/);
    assert.deepEqual(box.model.of("guest"), []);
    await terminal.sees(/Thread +Details/);
    await terminal.escape(/Thread +Details/);
    refused.call("subagent", { ...launch, prompt: "[[untrusting]]", trustProject: undefined });
    await box.model.next("untrusting");
    (await box.model.next("parent")).call("subagent", launch);
    await terminal.sees(/Trust this project for a subagent\?/);
    await terminal.press("Enter");
    await box.model.next("guest");
  },
  { args: ["-e", fixture("questions")] },
);

inTerminal(
  "a command that a role must ask for runs only when the user says yes",
  async (terminal, box) => {
    await spawnAll(terminal, box, [{ prompt: "[[careful]]", agent: "careful" }]);
    (await box.model.next("careful")).call("bash", { command: "echo approved" });
    await terminal.sees(/Run this command\?/, /echo approved/);
    await terminal.press("Enter", "Down", "Down", "Enter");
    assert.deepEqual((await box.model.next("careful")).news, ["approved\n"]);
  },
  { files: { "agent/agents/careful.md": "---\npermission:\n  bash: ask\n---\nAsk first." } },
);
