// The manual's own links.

import assert from "node:assert/strict";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { REPOSITORY } from "../../tools/rig/sandbox.ts";

const docs = readdirSync(join(REPOSITORY, "docs")).flatMap((name) => (name.endsWith(".md") ? [`docs/${name}`] : []));
const read = (page: string) => readFileSync(join(REPOSITORY, page), "utf8").replace(/```.*?```/gs, "");

/** The names that GitHub gives to a page's headings. */
function anchorsOf(page: string): string[] {
  const headings = [...read(page).matchAll(/^#+ (.*)$/gm)].map(([, heading = ""]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every link in the manual leads to a file and a heading that exist", () => {
  const broken = ["README.md", "CHANGELOG.md", "migrations/README.md", ...docs].flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      const exists = existsSync(join(REPOSITORY, target)) && (!anchor || anchorsOf(target).includes(anchor));
      return exists ? [] : [`${page}: ${link}`];
    }),
  );
  assert.deepEqual(broken, []);
});

test("the README lists every page", () => {
  assert.deepEqual(
    docs.filter((page) => !read("README.md").includes(`(${page})`)),
    [],
  );
});
