// Random everyday git commands in the child, against random dirty checkouts. Every line that either side writes is
// unique, so a search tells whether it survived. SEEDS=FROM..TO tries others.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Repository } from "../../tools/rig/repository.ts";
import { Random } from "../../tools/soaking/random.ts";
import { type Bench, onBench } from "../support/bench.ts";
import { DONE } from "./support.ts";

const [FIRST = 0, END = 12] = process.env.SEEDS?.split("..").map(Number) ?? [];
const TRACKED = ["a", "b", "dir/c"];
const PROJECT = `git init -qb main; mkdir dir; echo '*.out' > .gitignore
  for file in ${TRACKED.join(" ")}; do seq -f "$file %g" 12 > $file; done; git add -A; git commit -qm one
  git branch old; echo second > last; git add -A; git commit -qm two`;

/** In these, FILE stands for some file, and LINE for a new unique line. */
const EDITS = ["echo LINE >> FILE", "{ echo LINE; cat FILE; } > ~/edit && cat ~/edit > FILE"];
const USER = [
  ...EDITS,
  ...EDITS,
  "echo LINE > note-LINE",
  "echo LINE > dir/draft",
  "echo LINE > kept.out",
  "git add -u",
];
const HARMLESS = [
  ...EDITS,
  "echo LINE > new-LINE",
  "echo LINE > LINE.out",
  "git add -A",
  "git commit -am work",
  "git commit --amend -m better",
  "git checkout -b topic-LINE",
  "git tag tag-LINE",
  "git mv FILE moved-LINE",
  "git reset",
  "git reset --soft HEAD~",
  "git stash && git stash pop",
  "git gc --prune=now",
];
const DRASTIC = [
  "git stash",
  "git stash -u",
  "git stash pop",
  "git reset --hard",
  "git reset --hard HEAD~",
  "git checkout -- FILE",
  "git restore .",
  "git clean -fd",
  "git rm -f FILE",
  "git revert --no-edit HEAD",
  "git checkout old",
  "git checkout --detach",
  "git checkout main",
  "git rebase --autostash old",
];

const linesIn = (text: string, side: "USER" | "CHILD") => new Set(text.match(new RegExp(`${side}_\\d+_(?=$)`, "gm")));
const FILES = "grep -rh --exclude-dir=.git _ . || true";
const HISTORY = "git log -p -m --all --format=";

async function play(bench: Bench, seed: number): Promise<string> {
  const [random, cwd] = [new Random(String(seed)), join(bench.box.root, `seed-${seed}`)];
  const sh = (script: string, dir = cwd) =>
    execFileSync("sh", ["-c", script], { cwd: dir, env: bench.box.env, encoding: "utf8", stdio: "pipe" });
  let serial = 0;
  const some = (count: number, commands: string[], side: string) =>
    Array.from({ length: count }, () =>
      (random.pick(commands) ?? "")
        .replaceAll("FILE", random.pick([...TRACKED, "dir/draft"]) ?? "")
        .replaceAll("LINE", `${side}_${++serial}_`),
    );
  mkdirSync(cwd);
  const user = some(random.below(7), USER, "USER");
  sh(`${PROJECT}\necho stashed >> a; git stash -q\n${user.join("\n")}\ntrue`);
  const STATE = "git ls-files --stage; git rev-parse HEAD main old; git symbolic-ref HEAD; git stash list";
  const [state, users, known] = [sh(STATE), linesIn(sh(FILES), "USER"), sh("git cat-file --batch-all-objects --batch")];
  const isHarmless = random.oneIn(3);
  const commands = some(2 + random.below(8), isHarmless ? HARMLESS : [...HARMLESS, ...DRASTIC], "CHILD");
  const story = `seed ${seed}\nuser: ${user.join("; ")}\nchild: ${commands.join("; ")}`;

  // At its end the child notes all that it has: in files, stashes and commits, abandoned ones too.
  const [has, committed] = [join(bench.box.root, "has"), join(bench.box.root, "committed")];
  const stashes = "git stash list --format=%H | xargs -rn1 git stash show -pu";
  const survey = `git log -p -m --format= $(git reflog --format=%H) > ${committed}; { ${FILES}; ${stashes}; cat ${committed}; } > ${has}`;
  const step = { shell: `{\n${commands.join("\n")}\n${survey}\n} >/dev/null 2>&1; echo` };
  const { child, text, isError } = await bench.run([step, DONE], { cwd, isolation: "worktree" });
  const { status = "", path } = child.workspace ?? {};
  const lacking = (wanted: Set<string>, found: Set<string>) => [...wanted].filter((line) => !found.has(line));
  const check = (what: string, lines: string[]) => assert.deepEqual(lines, [], `${what}\n${story}\n${text}`);

  check("lines of the user are gone", lacking(users, linesIn(sh(FILES), "USER")));
  assert.equal(sh(STATE), state, story);
  const allowed = linesIn(known + readFileSync(committed, "utf8"), "USER");
  check(
    "lines of the user entered .git",
    lacking(linesIn(sh("git cat-file --batch-all-objects --batch"), "USER"), allowed),
  );
  const aside = /they are in (.*)/.exec(text)?.[1];
  const kept = path ? sh(`${FILES}; ${stashes}; ${HISTORY} --reflog`, path) : "";
  const found = sh(`${FILES}; ${HISTORY}`) + (aside ? sh(FILES, aside) : "") + kept;
  check("lines of the child are gone", lacking(linesIn(readFileSync(has, "utf8"), "CHILD"), linesIn(found, "CHILD")));
  assert.equal(isError, path !== undefined, story);
  assert.ok(!isHarmless || !path, `harmless work was kept\n${story}\n${text}`);
  return status;
}

onBench("no line of the user's or the child's is lost or unreported", async (bench) => {
  new Repository(bench.box);
  const statuses = new Set<string>();
  for (let seed = FIRST; seed < END; seed++) statuses.add(await play(bench, seed));
  assert.ok(statuses.has("integrated") && statuses.has("retained"), [...statuses].join());
});
