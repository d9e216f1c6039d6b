use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::events::Effort;
use crate::roles::{Choice, set_role};

const FILE: &str = "agent/subagents.json";

fn set(home: &Home, role: &str, choice: Choice) -> Result<String, Error> {
    set_role(&home.user(), Some(Project { dir: &home.path("project"), trust: Trust::Explicit }), role, choice)?;
    Ok(fs::read_to_string(home.path(FILE)).unwrap())
}

fn solo() -> Choice {
    Choice::Model(Some("one/solo".into()))
}

#[test]
fn only_the_value_changes() {
    let old = "\u{feff}// Mine\r\n{\r\n\t\"Roles\" : {\"Scout\":{ \"reasoning\":  \"high\" /* why */, }},\r\n\t\"maxCostUsd\": 1.50\r\n}";
    let new = set(&Home::with([(FILE, old)]), "scout", Choice::Effort(Some(Effort::Max))).unwrap();
    assert_eq!(new, old.replace("high", "max"));
}

#[test]
fn a_reset_undoes_a_set() {
    for old in [
        "{\r\n    \"wake\": true // yes\r\n}\r\n",
        "{\n  \"roles\": {\n    \"sentinel\": {\n      \"tools\": []\n    }\n  }\n}",
    ] {
        let home = Home::with([(FILE, old)]);
        let new = set(&home, "critic", solo()).unwrap();
        assert_eq!(new.contains('\r'), !new.replace("\r\n", "").contains('\n'));
        assert_eq!(model(&home.role("sentinel")), "one/solo high");
        assert_eq!(set(&home, "sentinel", Choice::Model(None)).unwrap(), old);
    }
}

#[test]
fn a_link_and_a_mode_are_kept() {
    let home = Home::with([("dotfiles/real.json", "{}"), ("agent/x", "")]);
    let real = home.path("dotfiles/real.json");
    fs::set_permissions(&real, Permissions::from_mode(0o664)).unwrap();
    symlink("../dotfiles/real.json", home.path(FILE)).unwrap();
    assert_holds(set(&home, "scout", solo()).unwrap(), "one/solo");
    assert!(home.path(FILE).is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o664);
}

#[test]
fn saves_at_the_same_moment_all_land_in_a_new_file() {
    let (home, names) = (Home::with([("project/x", "")]), words("scout sentinel artisan general review specialist"));
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| set(&home, name, solo()).unwrap());
        }
    });
    assert!(names.iter().all(|name| model(&home.role(name)).starts_with("one/solo")));
}

#[test]
fn a_broken_file_or_an_unknown_role_changes_nothing() {
    for (old, role, cause) in [("{\"wake\": 3}", "scout", "wake is 3"), ("{}", "scuot", "unknown role")] {
        let home = Home::with([(FILE, old)]);
        assert_holds(set(&home, role, solo()).unwrap_err(), cause);
        assert_eq!(fs::read_to_string(home.path(FILE)).unwrap(), old);
    }
}
