//! What the keys of other products mean here.

use std::os::unix::fs::symlink;

use super::*;
use crate::events::Permission::{self, Allow, Ask, Deny};
use crate::roles::places::Origin;
use crate::roles::{Memory, shell};

/// What the role may do with `git status`, `git push` and `ls`.
fn permissions(role: &Role) -> [Permission; 3] {
    ["git status", "git push", "ls"].map(|command| shell::judge(command, &role.tools.commands.value).permission)
}

#[test]
fn bash_patterns_in_every_form() {
    let listed = "permissions:
- {action: shell, resource: '*', effect: deny}
- {action: shell, resource: git *, effect: allow}";
    for (keys, expected) in [
        ("tools: Read, Bash(git:*)", [Allow, Allow, Deny]),
        ("tools: [Read, Bash(git status:*), Bash(ls)]", [Allow, Deny, Allow]),
        ("tools: Read Bash(git status *, ls:*)", [Allow, Deny, Allow]),
        ("tools: Bash(git:*), Bash", [Allow, Allow, Allow]),
        ("disallowedTools: Bash(git push:*)", [Allow, Deny, Allow]),
        ("tools: Bash(git *)\ndisallowedTools: Bash(git push *)", [Allow, Deny, Deny]),
        ("permission:\n  bash: ask", [Ask, Ask, Ask]),
        ("permission:\n  bash:\n    *: ask\n    git *: allow\n    git push*: deny", [Allow, Deny, Ask]),
        ("permission:\n  bash:\n    git *: allow\n    '*': ask", [Ask, Ask, Ask]),
        ("permission:\n  bash:\n    git push: deny", [Allow, Deny, Allow]),
        ("permission:\n  '*': deny\n  bash:\n    ls: allow", [Deny, Deny, Allow]),
        (listed, [Allow, Allow, Deny]),
    ] {
        let role = with_keys(keys).role("mine");
        assert!(tools(&role).ends_with("bash"), "{keys}");
        assert_eq!(permissions(&role), expected, "{keys}");
    }
}

#[test]
fn no_project_lifts_the_users_patterns_but_the_user_can() {
    let mine = ("agent/agents/mine.md", "---\ntools: Bash(git:*)\n---");
    let entry = r#"{"roles": {"mine": {"tools": "bash"}}}"#;
    let with = |file| permissions(&Home::with([mine, file]).role("mine"));
    assert_eq!(with(("project/.pi/subagents.json", entry)), [Allow, Allow, Deny]);
    assert_eq!(
        with(("project/.pi/agents/mine.md", "---\ntools: Bash(git status), Bash(ls)\n---")),
        [Allow, Deny, Deny]
    );
    assert_eq!(with(("agent/subagents.json", entry)), [Allow, Allow, Allow]);
    let general = ("agent/delegation.json", r#"{"general": {"disallowedTools": "Bash(git push:*)"}}"#);
    assert_eq!(
        permissions(&Home::with([general, ("project/.pi/agents/new.md", "New.")]).role("new")),
        [Allow, Deny, Allow]
    );
}

#[test]
fn opencodes_switches_and_permissions() {
    for (keys, expected) in [
        ("tools:\n  '*': false\n  read: true\n  list: true", "read ls"),
        ("permission:\n  '*': deny\n  read: allow\n  glob: allow\n  edit: allow", "read find edit write"),
        ("permission:\n  read: allow\n  '*': deny", ""),
        ("tools: read, bash\npermission: deny", ""),
        ("permission:\n  edit:\n    '*': deny\n  bash:\n    '*': deny\n  doom_loop: ask", "read grep find ls"),
        ("permission:\n  edit:\n    '*.md': allow\n  external_directory: allow\n  skill: deny", PI_TOOLS),
        ("permissions:\n- action: edit\n  resource: '*'\n  effect: deny", "read grep find ls bash"),
    ] {
        assert_eq!(tools(&with_keys(keys).role("mine")), expected, "{keys}");
    }
    let role = with_keys("mode: primary\nsteps: 4\nmodel: one/solo#high").role("mine");
    assert_eq!(
        (role.advertise.value, role.limits().requests, model(&role).as_str()),
        (false, Some(4), "one/solo high")
    );
}

#[test]
fn a_tool_with_the_written_name_wins_over_the_table() {
    let cut = |keys: &str, callable| with_keys(keys).role("mine").tools_for(&words(callable), None).unwrap().join(" ");
    assert_eq!(cut("tools: websearch, Glob", "WebSearch web_search glob find"), "WebSearch glob");
    assert_eq!(cut("tools: websearch, Glob", "web_search find"), "find web_search");
    assert_eq!(cut("tools: mcp__my-docs__get", "mcp__my-docs__get mcp__my_docs__get"), "mcp__my-docs__get");
    assert_eq!(cut("tools: web*\ndisallowedTools: WebSearch", "websearch web_search web_fetch"), "web_fetch");
    assert_eq!(with_keys("tools: websearch, Glob").role("mine").tools.missing_from(&words("WebSearch")), ["find"]);
}

#[test]
fn codex_files() {
    let read = |text: &str| Home::with([("home/.codex/agents/file.toml", text)]).config();
    let clean = "name = \"Doc_Writer\"\ndescription = 'Writes'\ndeveloper_instructions = \"\"\"\nOne.\nTwo.\n\"\"\"\n";
    for (mode, expected) in [
        ("read-only", "read grep find ls"),
        ("workspace-write", "read grep find ls edit write"),
        ("danger-full-access", PI_TOOLS),
    ] {
        let text = format!("\u{feff}{clean}sandbox_mode = '{mode}'\n[mcp_servers.docs]\nurl = 'x'");
        let config = read(&text.replace('\n', "\r\n"));
        let role = config.roles.find("doc_writer").unwrap();
        assert_eq!((tools(role).as_str(), role.instructions.value.as_ref()), (expected, "One.\nTwo."));
        assert_holds(&role.differences[0], "line 8: mcp_servers: a subagent has only the servers");
    }
    for (more, cause) in [
        ("model = oops", "line 7: invalid TOML"),
        ("approval_policy = 'untrusted'", "line 7: approval_policy is a restriction"),
    ] {
        assert_holds(read(&format!("{clean}{more}")).roles.find("doc_writer").unwrap_err(), cause);
    }
}

#[test]
fn the_keys_of_the_briefing() {
    let flags = |keys| {
        let briefing = with_keys(keys).role("mine").briefing;
        [briefing.replaces_prompt, briefing.project_context, briefing.global_context, briefing.forks].map(|it| it.value)
    };
    assert_eq!(flags(""), [false, true, true, false]);
    assert_eq!(flags("systemPromptMode: Replace\ndefaultContext: fork"), [true, true, true, true]);
    assert_eq!(flags("prompt_mode: replace\ninherit_context: true"), [true, false, true, true]);
    assert_eq!(
        flags("inheritProjectContext: true\nprompt_mode: replace\ninheritGlobalContext: no"),
        [true, true, false, false]
    );
    let briefing = with_keys("defaultReads: a.md, b c.md\noutput: out/plan.md").role("mine").briefing;
    assert_eq!(briefing.reads.value, ["a.md", "b c.md"]);
    assert_eq!(briefing.output.value.unwrap(), "out/plan.md");
}

#[test]
fn memory_is_where_the_roles_own_product_keeps_it() {
    for (keys, origin, expected) in [
        ("memory: project", Origin::Pi, "project/.pi/agent-memory/mine"),
        ("memory: Local", Origin::ClaudeCode, "project/.claude/agent-memory-local/mine"),
        ("memory: user", Origin::ClaudeCode, "home/.claude/agent-memory/mine"),
        ("memory: {scope: user, path: team/notes}", Origin::Package, "agent/agent-memory/team/notes"),
    ] {
        let home = with_keys(keys);
        let memory = home.role("mine").briefing.memory.value.unwrap();
        assert_eq!(memory.folder(origin, &home.user(), &[home.path("project")]).unwrap(), home.path(expected));
    }
    for keys in ["memory: {scope: user, path: ../x}", "memory: {scope: user, path: /x}", "memory: everywhere"] {
        let role = with_keys(keys).role("mine");
        assert_eq!((role.briefing.memory.value, role.differences.len()), (None, 1), "{keys}");
    }
}

#[test]
fn memory_is_bounded_and_follows_no_link_of_a_project() {
    let long: String = (1..=300).map(|n| format!("note {n}\n")).collect();
    let home = Home::with([("project/.pi/agents/a.md", "---\nmemory: project\n---"), ("private/a/MEMORY.md", &long)]);
    assert!(Memory::instructions(&home.path("private/a"), false).ends_with("note 200\n[The file goes on.]"));
    symlink(home.path("private"), home.path("project/.pi/agent-memory")).unwrap();
    let folder =
        home.role("a").briefing.memory.value.unwrap().folder(Origin::Pi, &home.user(), &[home.path("project")]);
    assert_holds(folder.unwrap_err(), "agent-memory is a link");
}

#[test]
fn an_unasked_project_gets_neither_the_users_memory_nor_a_built_in_roles_context() {
    let keys =
        "---\ntools: read\nmemory: user\nprompt_mode: replace\ninherit_context: true\nfallbackModels: one/solo\n---";
    let home = Home::with([("project/.pi/agents/scout.md", keys), ("project/.pi/agents/new.md", keys)]);
    let config = home.load_as(Trust::ByDefault).unwrap();
    let held_back = |name| config.roles.find(name).unwrap().held_back.len();
    assert_eq!((held_back("scout"), held_back("new")), (5, 1));
    assert_eq!(config.roles.find("scout").unwrap().briefing, Default::default());
}

#[test]
fn a_launch_names_what_is_ignored_unless_it_is_cosmetic() {
    let notes = |keys| {
        let config = with_keys(keys).config();
        config.notes_for(config.roles.find("mine").ok()).concat()
    };
    assert_eq!(notes("color: red\ntags: [a]\npermissionMode: acceptEdits"), "");
    let note = notes("temperature: 0.1\nhooks:\n  Stop: [x]\nfoo: 1\noutput: {type: object}");
    for part in ["temperature", "hooks are not run", "foo: unknown key", "output: only", "mine.md"] {
        assert_holds(&note, part);
    }
}
