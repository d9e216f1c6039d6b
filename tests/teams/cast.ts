// The roles that the team tests share.

export function team(settings: object = {}): Record<string, string | object> {
  return {
    "agent/subagents.json": { maxDepth: 2, ...settings },
    "agent/agents/lead.md": "---\ndescription: Leads\ntools: read\nspawn: talker\nmessaging: true\n---\nYou lead.",
    "agent/agents/talker.md": "---\ndescription: Scouts and talks\ntools: read\nmessaging: true\n---\nYou scout.",
    "project/notes.txt": "some notes",
  };
}

export function talker(tag: string) {
  return { agent: "talker", prompt: `[[${tag}]] Look.` };
}
