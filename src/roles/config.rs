//! The settings and roles of a session, and what there is to say about the files behind them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Role, Roles, UserDirs};
use crate::settings::{HOW_TO_TRUST, Problem, Settings};
use crate::text;

#[derive(Debug)]
pub struct Config {
    pub settings: Settings,
    pub roles: Roles,
    /// What the user should correct.
    pub problems: Vec<Problem>,
    /// Keys and files that have no effect.
    pub ignored: Vec<Problem>,
    /// Settings that the project may change only once the user has trusted it. Each role has a list of its own.
    pub(super) held_back: Vec<Problem>,
    /// Folders that were not read in full. They are among the problems too.
    pub(super) unread: Vec<Problem>,
    pub(super) user: UserDirs,
    /// A trusted project's directories, from its top down.
    pub(super) project_dirs: Vec<PathBuf>,
}

impl Config {
    /// Everything that was held back from the project, in settings and in roles.
    pub fn all_held_back(&self) -> impl Iterator<Item = &Problem> {
        self.held_back.iter().chain(self.roles.all().flat_map(|(_, role)| role).flat_map(|role| &role.held_back))
    }

    /// `None` if the role has no memory. The error says why it cannot have the one that it asks for.
    pub fn memory_folder(&self, role: &Role) -> Result<Option<PathBuf>, String> {
        role.briefing.memory.value.as_ref().map(|it| it.folder(role.origin, &self.user, &self.project_dirs)).transpose()
    }

    /// What a launch with this role should say about the files behind it, one line each.
    pub fn notes_for(&self, role: Option<&Role>) -> Vec<String> {
        let held_back = by_file(self.held_back.iter().chain(role.into_iter().flat_map(|role| &role.held_back)), ", ");
        let held_back = held_back.map(|what| {
            format!(
                "held back, because Pi never asked the user about this project: {what}. For the user: {HOW_TO_TRUST}"
            )
        });
        let differences = role.and_then(|role| {
            Some(format!("the role {} does not run quite as written: {}", role.name, by_file(&role.differences, "; ")?))
        });
        let unread = self.unread.first().filter(|_| role.is_some()).map(|it| format!("some roles are missing: {it}"));
        [held_back, differences, unread].into_iter().flatten().collect()
    }
}

fn by_file<'a>(problems: impl IntoIterator<Item = &'a Problem>, separator: &str) -> Option<String> {
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for problem in problems {
        causes.entry(&problem.file).or_default().push(problem.cause.as_str());
    }
    let part =
        |(file, causes): (&&String, &Vec<&str>)| format!("{} in {file}", text::clip(&causes.join(separator), 600));
    Some(causes.iter().map(part).collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
}
