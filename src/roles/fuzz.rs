//! Fuzzes the settings. The input is an agent file, or `subagents.json` if it opens with a brace.

use std::fs;

use super::definition::{Definition, Kind};
use super::places::Origin;
use super::skills::SkillFolders;
use super::{Roles, agent_file, entries};
use crate::fuzz::{self, Target};
use crate::settings::ModelCatalog;
use crate::settings::chosen::Chosen;
use crate::settings::document;
use crate::settings::source::{Owner, Place, Problem, Remarks};

const EXAMPLES: [&str; 5] = [
    "---\nname: auditor\ndescription: Checks: a change\ntools: read, grep, bash\nmodel: one/solo:high\nmaxTurns: 20\n---\nLook.\n",
    "---\nname: Lead\ndescription: >\n  Two\n  lines\ntools:\n  - Read\n  - mcp__db__*\ndisallowedTools: [Write]\nspawn: scout, worker\nmessaging: true\n---\n\n# Lead\n",
    "---\naliases: [a, b]\nthinking: low\nisolation: worktree\nlimits: {requests: 3, costUsd: 0.5}\nskills: none\nprewalk: solo\ntools: *\n---\n",
    "---\ntools: {write: false, bash: true}\npermission:\n  edit: deny\npermissionMode: plan\nreadonly: yes\ntimeoutMs: 1000\n---\nGo.",
    r#"{"maxRunning":4,"maxCostUsd":5,"toolset":"codex","budgetLimit":100,"roles":{"scout":{"model":"one/solo","tools":["read"],"spawn":["scout"]}}}"#,
];
const WORDS: &[&str] = &[
    "---\n",
    "name",
    "tools",
    "description",
    "model",
    "inherit",
    "spawn",
    "aliases",
    "limits",
    "enabled",
    "general",
    "gated",
    "maxDepth",
    "roles",
    ": ",
    "- ",
    "  ",
    "&a ",
    "*a",
    "<<: ",
    "!!binary ",
    "|\n",
    "? ",
    " # ",
    "...\n",
    "~",
    ".inf",
    "0x1f",
    "Bash(git:*)",
    "//",
    "/*",
];

#[test]
fn agents() {
    let dir = tempfile::tempdir().unwrap();
    let place = Place::new(&dir.path().join("agent.md"), Owner::User);
    let load = |content: &[u8], is_json| {
        fs::write(&place.file, content).unwrap();
        load(&place, is_json)
    };
    Target { examples: EXAMPLES.map(Into::into).into(), words: WORDS, quick_runs: 1000 }.run(|input| {
        let is_json = input.starts_with(b"{");
        let (roles, problems) = load(input, is_json);
        problems.iter().for_each(|problem| fuzz::assert_presentable(&problem.to_string()));
        if let Some(text) = str::from_utf8(input).ok().filter(|text| !text.contains(['\r', '\u{feff}'])) {
            let (from_windows, its_problems) =
                load(format!("\u{feff}{}", text.replace('\n', "\r\n")).as_bytes(), is_json);
            assert!(
                roles.all().eq(from_windows.all()) && problems == its_problems,
                "a BOM and CRLF changed its meaning"
            );
        }
        let catalog = ModelCatalog { available: vec!["one/solo".into()], ..ModelCatalog::default() };
        for role in roles.all().filter_map(|(_, role)| role.ok()) {
            let callable = ["read", "bash", "mcp__db__query"].map(String::from);
            let refusals =
                [role.tools_for(&callable, None).err(), role.model_for(&catalog).err().map(|it| it.to_string())];
            refusals.iter().flatten().for_each(|refusal| fuzz::assert_presentable(refusal));
        }
    });
}

fn load(place: &Place, is_json: bool) -> (Roles, Vec<Problem>) {
    let (mut chosen, mut remarks) = (Chosen::default(), Remarks::default());
    let mut read = || -> Result<Vec<Definition>, Problem> {
        if !is_json {
            return Ok(Vec::from_iter(agent_file::read(place, Origin::Pi, agent_file::Expectation::Role)));
        }
        let found = document::read_json(place)?;
        chosen.read(&found, place, crate::settings::Trust::Explicit, &mut remarks)?;
        let roles = found.iter().find(|entry| entry.key == "roles").map_or(Ok(&[][..]), |roles| roles.map(place))?;
        entries::roles(roles, place, Kind::Entry)
    };
    let mut definitions = match read() {
        Ok(definitions) => definitions,
        Err(problem) => return (Roles::default(), vec![problem]),
    };
    // Finding them would walk whatever folders the input names.
    definitions.iter_mut().for_each(|definition| definition.skills = None);
    let flawed: Vec<_> = definitions.iter().filter(|it| it.flaw.is_some()).map(|it| it.name.clone()).collect();
    let roles =
        Roles::resolve(definitions, &chosen, crate::settings::Trust::Explicit, &SkillFolders::default(), &mut remarks);
    assert!(flawed.iter().all(|name| roles.find(name).is_err()), "a usable role answers to a broken file's name");
    (roles, [remarks.problems, remarks.ignored].concat())
}
