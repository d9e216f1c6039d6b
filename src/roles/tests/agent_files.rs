use super::*;
use crate::events::Isolation;
use crate::roles::Skills;

#[test]
fn tools_in_every_form() {
    for (keys, expected) in [
        ("tools: read, grep", "read grep"),
        ("tools: read,grep,   # only these  ", "read grep"),
        ("tools: Read Grep", "read grep"),
        ("tools:\n  - read\n  - grep # search", "read grep"),
        ("tools:\n- read\n-\n- grep", "read grep"),
        ("tools: [read, \"grep\"]", "read grep"),
        ("TOOLS: READ", "read"),
        ("\u{a0}\u{a0}tools: read,\u{a0}grep", "read grep"),
        ("allowed-tools: read", "read"),
        ("description: none named", PI_TOOLS),
        ("", PI_TOOLS),
        ("tools: \"*\"", PI_TOOLS),
        ("tools: * # every one", PI_TOOLS),
        ("tools: all", PI_TOOLS),
        ("tools:", ""),
        ("tools: \"\"", ""),
        ("tools: []", ""),
        ("tools: none", ""),
        ("tools: Read, Glob, LS, Bash(*), MultiEdit, TodoWrite, subagent", "read find ls edit bash"),
        ("tools: mcp__db__query", "mcp__db__query"),
        ("tools: mcp__my-docs", "mcp__my_docs__drop mcp__my_docs__find"),
        ("tools: mcp:my-docs/find", "mcp__my_docs__find"),
        ("tools: mcp__*\ndisallowedTools: mcp__my_docs__drop, mcp__db", "mcp__my_docs__find"),
        ("disallowed_tools: write, edit", "read grep find ls bash"),
        ("disallowedTools: [Write, Edit, Bash]", "read grep find ls"),
        ("excludeTools: bash\ntools: bash, read", "read"),
        ("readonly: true", "read grep find ls"),
        ("readOnly: Yes\ntools: read, bash, mcp__db", "read"),
        ("readonly: false\ntools: bash", "bash"),
        ("permissionMode: plan", "read grep find ls"),
        ("tools:\n  write: false\n  bash: false", "read grep find ls edit"),
        ("permission:\n  edit: deny\n  bash: allow", "read grep find ls bash"),
        ("tools: read, mcp__db\nextensions: false", "read"),
        ("isolated: true\ntools: read, mcp__db", "read"),
    ] {
        assert_eq!(tools(&with_keys(keys).role("mine")), expected, "{keys}");
    }
}

#[test]
fn models_and_efforts_in_every_form() {
    for (keys, expected) in [
        ("model: inherit", "- -"),
        ("model: Inherit  \neffort: High", "- high"),
        ("model:\nthinking: off", "- off"),
        ("thinking: false", "- off"),
        ("model: solo # cheap", "one/solo -"),
        ("model: One/Twin:low", "one/twin low"),
        ("model: router/qwen/coder:free", "router/qwen/coder:free -"),
        ("model: qwen/coder:free:max", "router/qwen/coder:free max"),
        ("model: local/tuned:high", "local/tuned:high -"),
        ("model: local/tuned:low", "local/tuned low"),
    ] {
        assert_eq!(model(&with_keys(keys).role("mine")), expected, "{keys}");
    }
    for (keys, cause) in
        [("model: twin", "any of one/twin, two/twin"), ("model: one/gone", "\"one/gone\" is not available")]
    {
        let error = with_keys(keys).role("mine").model_for(&catalog()).unwrap_err();
        assert_holds(&error, "mine.md, line 2");
        assert_holds(error, cause);
    }
}

#[test]
fn limits_and_grants_in_every_dialect() {
    for keys in ["maxTurns: 7", "max_turns: \"7\"", "limits:\n  requests: 7", "maxTurns: 7\nmax_turns: 7"] {
        assert_eq!(with_keys(keys).role("mine").limits().requests, Some(7), "{keys}");
    }
    assert_eq!(with_keys("max_turns: 0").role("mine").limits().requests, None);
    for (keys, expected) in [
        ("spawn: [scout, Reviewer]", "scout sentinel"),
        ("allowed_subagents: scout, nobody", "scout"),
        ("tools: [Read, Agent(scout, worker)]", "implementation scout"),
        ("tools: read, subagent\nallowedChildren: [scout]", "scout"),
        ("allowedChildren: Explore\ntools: read, subagent", "scout"),
        ("spawning: false\ntools: Agent", ""),
        ("permission:\n  task:\n    '*': deny\n    s*: allow", "scout sentinel specialist"),
        ("tools: Task\npermission:\n  task: deny", ""),
        ("allowedAgents: scout\nallowNestedSubagents: false", ""),
        ("allowed_subagents: all", "artisan general implementation mine review scout sentinel specialist"),
    ] {
        assert_eq!(spawnable(&with_keys(keys).config(), "mine"), expected, "{keys}");
    }
    let home =
        with_keys("isolation: Worktree\ntimeoutMs: 9000\ngated: true\nmessaging: true\nprewalk: solo\naliases: me");
    let role = home.role("ME");
    assert_eq!((role.isolation.value, role.timeout_ms.value), (Isolation::Worktree, Some(9000)));
    assert!(role.gated.value && role.messaging.value);
    assert_eq!(role.prewalk_for(&catalog()).unwrap().model.unwrap(), "one/solo");
    assert_eq!(role.timeout_ms.source.unwrap().line, Some(3));
}

#[test]
fn descriptions_in_every_form() {
    for (keys, expected) in [
        ("description: >\n  Reads\n  code.", "Reads code."),
        ("description: Reads\n  code.", "Reads code."),
        ("description: 代码审查 🔍 مراجعة   # note", "代码审查 🔍 مراجعة"),
        ("description: Use when: a \"test\" fails. Example: x\\n # note", "Use when: a \"test\" fails. Example: x\\n"),
        ("description: [draft] reads", "[draft] reads"),
        (
            "description: Use it:\n\n<example>\nuser: \"b\"\nmodel: c\n</example>\nmodel: solo",
            "Use it:\n\n<example>\nuser: \"b\"\nmodel: c\n</example>",
        ),
        (
            "description: Reads.\nIt never writes: ask it.\n- one\nassistant: Done\ncolor: red",
            "Reads.\nIt never writes: ask it.\n- one\nassistant: Done",
        ),
        ("description:\nFinds: all\nof it\nTools: read", "Finds: all\nof it"),
        ("description: \"Says \"hi\": often\"", "Says \"hi\": often"),
        ("color: red", "Do it."),
    ] {
        assert_eq!(with_keys(keys).role("mine").description.value, expected, "{keys}");
    }
}

#[test]
fn lists_and_maps_survive_a_description_with_colons() {
    let home = with_keys("description: Context: this\ntools:\n  - read\nlimits:\n  toolCalls: 4\nmeta:\n  a: [b]");
    let role = home.role("mine");
    assert_eq!((tools(&role).as_str(), role.limits().tool_calls), ("read", Some(4)));
    let config = home.config();
    assert_eq!((config.problems.len(), config.ignored.len()), (0, 1));
    assert_holds(&config.ignored[0], "mine.md, line 7: meta: unknown key");
}

#[test]
fn the_name_comes_from_the_key_or_the_file() {
    let home = Home::with([
        ("agent/agents/a.md", "---\nname: Code Reviewer\n---\nOne."),
        ("agent/agents/Plain.MD", "# Plans work\n\n---\n\nTwo."),
        ("agent/agents/README.md", "About these."),
        ("agent/agents/._a.md", "\0"),
    ]);
    assert_eq!(&*home.role("code-reviewer").instructions.value, "One.");
    let plain = home.role("plain");
    assert_eq!((plain.description.value.as_str(), tools(&plain).as_str()), ("Plans work", PI_TOOLS));
    assert_eq!(&*plain.instructions.value, "# Plans work\n\n---\n\nTwo.");
    let config = home.config();
    assert!(config.roles.find("a").is_err() && config.roles.find("readme").is_err() && config.problems.is_empty());
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "---\nname: mine\ndescription: Reads: code\ntools: read, grep\nmaxTurns: 3\n---\nFirst.\nSecond.\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let saved = [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        clean.replace('\n', "\r"),
        format!("\n \n{}\n\n", clean.replace("\nt", "\n\nt").replace("---\n", "--- \t\n\n")),
        clean.replace("name: mine", "Name: MINE").replace("tools: read", "Tools: Read").replace("descr", "Descr"),
    ];
    for bytes in saved.map(String::into_bytes).into_iter().chain([utf16]) {
        let role = Home::with([("agent/agents/x.md", &bytes)]).role("mine");
        assert_eq!((tools(&role).as_str(), role.limits().requests), ("read grep", Some(3)));
        assert_eq!(
            (role.description.value.as_str(), role.instructions.value.as_ref()),
            ("Reads: code", "First.\nSecond.")
        );
    }
}

#[test]
fn a_bad_file_spoils_its_own_role_and_no_other() {
    let bomb =
        (1..30).fold("a0: &a0 [x, x]\n".to_owned(), |all, n| all + &format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let keyed = |keys: &str| format!("---\nname: artisan\n{keys}\n---\nDo it.").into_bytes();
    for (bytes, cause) in [
        (keyed("description: a: b\ntools: [read"), "invalid YAML"),
        (keyed("tools: read\ntools: bash"), "line 4: "),
        (keyed("tools: read\nTools: bash"), "line 4: Tools conflicts with tools on line 3"),
        (keyed("tools: 7"), "line 3: tools is 7, but must be a list"),
        (keyed("maxTurns: many"), "line 3: maxTurns is \"many\", but must be a whole number"),
        (keyed("effort: extreme"), "must be one of off, minimal"),
        (keyed("tools: Read, Edit(docs/**)"), "line 3: Edit(docs/**) covers part of a tool"),
        (keyed("tools: Bash(git:*"), "covers part of a tool"),
        (keyed("description: a: b\n<example>\nuser: c\ndisalowedTools: bash\n</example>"), "line "),
        (keyed("description: a: b\nc\ndisalowedTools: bash"), "line 5: unknown key"),
        (keyed("allowedPaths: [src]"), "allowedPaths is a restriction"),
        (keyed("permission:\n  edit:\n    '*.env': deny"), "line 5: the permission for edit"),
        (keyed("permission:\n  external_directory: deny"), "the permission for external_directory"),
        (keyed("permission:\n  bash: maybe"), "line 4: bash is \"maybe\", but must be allow, ask or deny"),
        (keyed("systemPromptMode: prepend"), "must be replace or append"),
        (keyed("disallowedTools: Read(.env)"), "covers part of a tool"),
        (keyed("disalowedTools: bash"), "did you mean disallowedTools?"),
        (keyed("limits:\n  tokens: 5"), "line 4: there is no limit tokens"),
        (keyed("hooks:\n  PreToolUse: [check]"), "a PreToolUse hook is a restriction"),
        (keyed("permission:\n  edit: ask"), "the permission for edit"),
        (keyed("toolTimeoutMs: 100"), "toolTimeoutMs is a restriction"),
        (keyed("spawn: all\ndisallowedTools: Agent(general)"), "restriction on delegating"),
        (keyed("skills: no-such-skill"), "there is no skill \"no-such-skill\""),
        (keyed(&bomb), "invalid YAML"),
        (keyed(&format!("a: {}", "[".repeat(50_000))), "invalid YAML"),
        (b"---\nname: artisan\ntools: read\nDo it.".to_vec(), "line 1: the front matter has no closing line"),
        (b"name: artisan\ntools: read\n---\nDo it.".to_vec(), "front matter must come first"),
        (b"# Title\n---\nname: artisan\ntools: read\n---".to_vec(), "front matter must come first"),
        (b"---\nname: artisan\n---\ncaf\xe9".to_vec(), "line 4: this is not UTF-8"),
    ] {
        let config = Home::with([("agent/agents/bad.md", bytes), ("agent/agents/good.md", b"Fine.".to_vec())]).config();
        let error = config.roles.find("artisan").unwrap_err();
        assert_holds(&error, "bad.md");
        assert_holds(&error, cause);
        assert_eq!(config.problems.len(), 1, "{cause}");
        assert_eq!(
            Vec::from_iter(config.roles.advertised().map(|it| it.name.clone())),
            words("general good scout sentinel")
        );
    }
}

#[test]
fn a_file_that_is_not_text_claims_its_name_however_it_was_saved() {
    let utf16 = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    for bytes in [
        b"\xef\xbb\xbfname: scout\r\ncaf\xe9".to_vec(),
        b"---\rname: scout\r---\rcaf\xe9".to_vec(),
        utf16("---\r\nname: scout\r\n---\r\n"),
        utf16("\u{feff}name: scout\r\n\0"),
    ] {
        let config = Home::with([("agent/agents/bad.md", bytes)]).config();
        assert_holds(config.roles.find("scout").unwrap_err(), "this is not UTF-8");
    }
}

#[test]
fn what_is_not_one_readable_file_still_claims_its_name() {
    let home = Home::with([
        ("agent/agents/scout.md", "x".repeat((1 << 20) + 1)),
        ("agent/agents/general.md", "\n".into()),
        ("agent/agents/a.md", "---\nname: twice\n---".into()),
        ("agent/agents/b.md", "---\nname: Twice\n---".into()),
    ]);
    nix::unistd::mkfifo(&home.path("agent/agents/artisan.md"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    std::os::unix::fs::symlink("gone", home.path("agent/agents/sentinel.md")).unwrap();
    let roles = home.config().roles;
    for (name, cause) in [
        ("scout", "1 MiB"),
        ("general", "the file is empty"),
        ("twice", "a.md also defines twice"),
        ("artisan", "not a regular file"),
        ("critic", "a link to a file that does not exist"),
    ] {
        assert_holds(roles.find(name).unwrap_err(), cause);
    }
}

#[test]
fn skills_are_found_by_name_or_path() {
    let skills = ["agent/skills/pdf/SKILL.md", "project/.pi/skills/team/lint/SKILL.md", "agent/own/near/SKILL.md"];
    for (keys, expected) in [
        ("skills: PDF, lint", Some(&skills[..2])),
        ("skills: [../own/near]", Some(&skills[2..])),
        ("skillPath: ../own\nskills: near", Some(&skills[2..])),
        ("skills: false", Some(&[])),
        ("inheritSkills: false", Some(&[])),
        ("skills: true", None),
        ("", None),
    ] {
        let file = format!("---\n{keys}\n---");
        let home =
            Home::with(skills.map(|path| (path, "")).into_iter().chain([("agent/agents/mine.md", file.as_str())]));
        let expected = match expected {
            None => Skills::Inherit,
            Some([]) => Skills::None,
            Some(paths) => Skills::Only(paths.iter().map(|path| home.path(path)).collect()),
        };
        assert_eq!(home.role("mine").skills.value, expected, "{keys}");
    }
}
