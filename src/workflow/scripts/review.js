export const meta = {
  name: "review",
  description:
    "Reviews a change from several angles and verifies each finding. args: what to review (default: the uncommitted changes), or {target, angles}",
  phases: ["Review", "Verify"],
};

const ANGLES = [
  "correctness: wrong results, unhandled cases, broken callers",
  "security: untrusted input, secrets, permissions",
  "failure handling: errors, races, leaks, lost data",
  "tests: changed behaviour that no test would catch",
];
const FINDINGS = {
  type: "object",
  required: ["findings"],
  properties: {
    findings: {
      type: "array",
      items: {
        type: "object",
        required: ["file", "summary", "evidence", "severity"],
        properties: {
          file: { type: "string" },
          line: { type: "integer" },
          summary: { type: "string" },
          evidence: { type: "string" },
          severity: { type: "string", enum: ["high", "medium", "low"] },
        },
      },
    },
  },
};
const VERDICT = {
  type: "object",
  required: ["isReal", "reason"],
  properties: { isReal: { type: "boolean" }, reason: { type: "string" } },
};

const given = typeof args === "string" ? { target: args } : (args ?? {});
const target = given.target || "the uncommitted changes (git diff HEAD, and untracked files)";
const angles = [given.angles ?? ANGLES].flat();

const reviews = await pipeline(
  angles,
  (angle) =>
    agent(`Review ${target}. Look only at ${angle}. Report defects that you can point to, or none.`, {
      agentType: "sentinel",
      phase: "Review",
      label: angle,
      schema: FINDINGS,
    }),
  (review) =>
    review &&
    parallel(
      review.findings.map((finding) => async () => {
        const claim = JSON.stringify(finding, null, 2);
        const prompt = `A review of ${target} made the claim below. Try to refute it, by reading the code and running it where you can. It is real only if it survives.\n\n${claim}`;
        const options = { agentType: "sentinel", phase: "Verify", label: finding.summary, schema: VERDICT };
        return { ...finding, verdict: await agent(prompt, options) };
      }),
    ),
);

const rank = (finding) => ["high", "medium", "low"].indexOf(finding.severity);
const findings = reviews.flatMap((verified) => verified ?? []).sort((a, b) => rank(a) - rank(b));
return {
  confirmed: findings.filter(({ verdict }) => verdict?.isReal),
  unverified: findings.filter(({ verdict }) => verdict === null),
  refuted: findings.filter(({ verdict }) => verdict?.isReal === false).length,
  anglesNotReviewed: angles.filter((_, index) => reviews[index] === null),
};
