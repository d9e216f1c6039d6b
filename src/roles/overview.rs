//! What the extension must know when Pi starts, before there is a daemon.

use std::collections::BTreeSet;

use serde::Serialize;
use ts_rs::TS;

use super::places::Origin;
use super::{Config, SessionFacts, UserDirs, built_in, load, loader};
use crate::settings::{HOW_TO_TRUST, InputRouting, Project, Toolset};
use crate::text;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    toolset: Toolset,
    wait_agent_enabled: bool,
    user_input_routing: InputRouting,
    halt_on_escape: bool,
    warm_start: bool,
    writer_lease: bool,
    /// Whether any role has an inbox.
    has_messaging: bool,
    /// Those that are advertised and can be launched, by name.
    roles: Vec<RoleSummary>,
    /// A settings file is broken. The values here are then the defaults, and no launch succeeds.
    is_broken: bool,
    problems: Vec<String>,
    ignored: Vec<String>,
    /// What the project may change only once the user has trusted it, after a line that says how.
    held_back: Vec<String>,
}

#[derive(Serialize, TS)]
struct RoleSummary {
    name: String,
    /// One line.
    description: String,
    group: RoleGroup,
}

/// Where there are too many roles to list for the model, whole groups are left to its search, the last first.
#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
enum RoleGroup {
    BuiltIn,
    Project,
    User,
    /// From a package, or from the user's folder of another product.
    Imported,
}

impl Overview {
    pub fn read(user: &UserDirs, project: Option<Project>, facts: &SessionFacts) -> Self {
        let loaded = load(user, project);
        let is_broken = loaded.is_err();
        let config = loaded.unwrap_or_else(|error| Config { problems: vec![error], ..loader::built_in() });
        let mut held_back: Vec<_> = config.all_held_back().map(ToString::to_string).collect();
        if !held_back.is_empty() {
            held_back.insert(0, format!("Pi never asked you about this project; {HOW_TO_TRUST}"));
        }
        let Config { settings, roles, problems, ignored, .. } = &config;
        let obstacles = config.obstacles(facts);
        let problems: BTreeSet<_> = problems.iter().chain(obstacles.values()).collect();
        let summaries =
            roles.advertised().filter(|role| !obstacles.contains_key(role.name.as_str())).map(|role| RoleSummary {
                name: role.name.clone(),
                description: text::one_line(&role.description.value, 600),
                group: match role.origin {
                    _ if built_in::has_name(&role.name) => RoleGroup::BuiltIn,
                    _ if roles.is_from_project(&role.name) => RoleGroup::Project,
                    Origin::Pi => RoleGroup::User,
                    _ => RoleGroup::Imported,
                },
            });
        Self {
            toolset: settings.toolset,
            wait_agent_enabled: settings.wait_agent_enabled,
            user_input_routing: settings.user_input_routing,
            halt_on_escape: settings.halt_on_escape,
            warm_start: settings.warm_start,
            writer_lease: settings.writer_lease,
            has_messaging: roles.all().any(|(_, role)| role.is_ok_and(|role| role.messaging.value)),
            roles: summaries.collect(),
            is_broken,
            held_back,
            problems: problems.iter().map(ToString::to_string).collect(),
            ignored: ignored.iter().map(ToString::to_string).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_typescript_types_are_current() {
        let config = ts_rs::Config::new();
        let types =
            [Overview::decl, RoleSummary::decl, RoleGroup::decl, SessionFacts::decl, Toolset::decl, InputRouting::decl];
        let declarations = types.map(|declare| format!("export {}\n", declare(&config))).join("\n");
        let header = "// Generated from src/roles/overview.rs. To refresh it: UPDATE_GENERATED=1 cargo test\n\
            // biome-ignore-all format: generated";
        crate::testing::assert_generated(
            "extension/client/overview.ts",
            format!("{header}\n\n{declarations}").as_bytes(),
        );
    }
}
