export const meta = {
  name: "apply-to-files",
  description:
    "Applies one brief to each of a list of files, has each result checked, and repairs it once. args: {brief, files, check?}, where check says how to tell that a file is right",
  phases: ["Change", "Check", "Repair"],
};

const VERDICT = {
  type: "object",
  required: ["ok", "problem"],
  properties: { ok: { type: "boolean" }, problem: { type: "string", description: "Empty if it is ok" } },
};

const listed = typeof args?.files === "string" ? args.files.split(/[,\n]/) : (args?.files ?? []);
const files = [...new Set(listed.map((file) => file.trim()).filter(Boolean))];
if (!args?.brief || files.length === 0) {
  throw new Error('apply-to-files needs args such as {"brief": "what to change", "files": ["a.ts"], "check": "how to tell"}');
}

const brief = `The brief:\n${args.brief}`;
const alone = "Change no other file, since others are working on those.";

function check(file) {
  const how = args.check ? `\n\nCheck it this way:\n${args.check}` : "";
  return agent(`Check that ${file} now meets the brief, and that nothing in it broke. Judge no other file.\n\n${brief}${how}`, {
    agentType: "sentinel",
    phase: "Check",
    label: file,
    schema: VERDICT,
  });
}

/** Returns what is wrong with the file, or an empty text. */
async function apply(file) {
  const changed = await agent(`Apply the brief to ${file}. ${alone}\n\n${brief}`, { phase: "Change", label: file });
  if (changed === null) return "the agent that was to change it failed";
  let verdict = await check(file);
  if (verdict?.ok === false) {
    const prompt = `A check of ${file} found this problem:\n${verdict.problem}\n\nRepair it. ${alone}\n\n${brief}`;
    if ((await agent(prompt, { phase: "Repair", label: file })) !== null) verdict = await check(file);
  }
  if (verdict === null) return "it was changed, and the agent that was to check it failed";
  return verdict.ok ? "" : verdict.problem || "its check failed";
}

const problems = await pipeline(files, apply);
const failed = files.map((file, index) => ({ file, problem: problems[index] })).filter(({ problem }) => problem !== "");
return { done: files.length - failed.length, failed };
