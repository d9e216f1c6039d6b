//! Tells from Pi's configuration whether a child could load any extension besides ours.
//!
//! It errs towards yes: every other package counts, even one that holds only skills.

use std::path::Path;

use super::{Invocation, config_digest};

const OWN_PACKAGE: &str = env!("CARGO_PKG_NAME");

pub(super) fn may_load(Invocation { agent_dir, cwd, extensions, .. }: &Invocation) -> bool {
    let Some((probe, given)) = extensions.split_first() else { return true };
    // The probe is extension/child/index.ts in our package.
    let Some(own_folder) = Path::new(probe).ancestors().nth(3).and_then(|it| it.canonicalize().ok()) else {
        return true;
    };
    let is_ours = |source: &str, base: &Path| match source.split_once(':') {
        Some(("npm", package)) => package.split('@').next() == Some(OWN_PACKAGE),
        // Pi clones a package from Git into a folder that is named as the repository is.
        Some((_, address)) => {
            let name = address.rsplit('/').next().and_then(|last| last.split('@').next()).unwrap_or_default();
            name.trim_end_matches(".git") == OWN_PACKAGE && own_folder.starts_with(base.join("git"))
        }
        None => base.join(source).canonicalize().is_ok_and(|it| it == own_folder || it == own_folder.join("index.ts")),
    };
    let configures_another = |dir: &Path| {
        let settings = config_digest::json(&dir.join("settings.json"));
        let mut listed = ["packages", "extensions"].into_iter().filter_map(|key| settings[key].as_array()).flatten();
        listed.any(|it| !it.as_str().or(it["source"].as_str()).is_some_and(|source| is_ours(source, dir)))
            || dir.join("extensions").read_dir().is_ok_and(|mut entries| entries.next().is_some())
    };
    given.iter().any(|source| !is_ours(source, cwd))
        || configures_another(agent_dir)
        || configures_another(&cwd.join(".pi"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_our_own_package_is_no_other_extension() {
        for (file, content, given, expected) in [
            ("agent/settings.json", "{}", None, false),
            ("agent/settings.json", "{}", Some("../agent/git/ours"), false),
            ("agent/settings.json", r#"{"packages": ["git/ours", "npm:pi-subagents-journal@1.0.0"]}"#, None, false),
            ("agent/settings.json", r#"{"packages": ["git:example.org/a/pi-subagents-journal.git@v1"]}"#, None, false),
            ("agent/settings.json", r#"{"packages": [{"source": "npm:pi-subagents-journal-guard"}]}"#, None, true),
            ("agent/settings.json", r#"{"packages": ["https://example.org/a/guard"]}"#, None, true),
            ("agent/settings.json", r#"{"extensions": ["~/guard.ts"]}"#, None, true),
            ("agent/extensions/guard.ts", "", None, true),
            ("project/.pi/extensions/guard.ts", "", None, true),
            ("project/.pi/settings.json", r#"{"packages": ["npm:guard"]}"#, None, true),
            ("agent/git/ours/guard.ts", "", Some("../agent/git/ours/guard.ts"), true),
        ] {
            let disk = tempfile::tempdir().unwrap();
            let at = |path: &str| disk.path().canonicalize().unwrap().join(path);
            let probe = "agent/git/ours/extension/child/index.ts";
            for (path, content) in [(probe, ""), ("project/a", ""), (file, content)] {
                std::fs::create_dir_all(at(path).parent().unwrap()).unwrap();
                std::fs::write(at(path), content).unwrap();
            }
            let extensions = [at(probe).display().to_string()].into_iter().chain(given.map(str::to_owned)).collect();
            let invocation =
                Invocation { agent_dir: at("agent"), cwd: at("project"), extensions, ..Invocation::default() };
            assert_eq!(may_load(&invocation), expected, "{file} {content} {given:?}");
        }
    }
}
