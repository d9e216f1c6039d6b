//! What a child is told besides its task, and what its extension holds it to.

use std::path::Path;

use super::placement::Site;
use super::{Resolver, models};
use crate::events::{Briefing, ContextFiles, Spawnable, TaskLimits};
use crate::report::guidance;
use crate::roles::{Memory, Role, Skills, shell};
use crate::text;

fn can_write(tools: &[String]) -> bool {
    tools.iter().any(|tool| tool == "write")
}

/// Whether the role has an output file that the child cannot write, so that its report takes the file's place.
pub fn report_is_output(role: Option<&Role>, tools: &[String]) -> bool {
    role.is_some_and(|role| role.briefing.output.value.is_some()) && !can_write(tools)
}

impl Resolver<'_> {
    pub(super) fn briefing(
        &self,
        role: Option<&Role>,
        tools: Vec<String>,
        limits: TaskLimits,
        site: &Site,
        notes: &mut Vec<String>,
    ) -> Briefing {
        let mut briefing = Briefing { tools, ..Briefing::default() };
        match role {
            Some(role) => self.brief_for(role, &site.dir, &mut briefing, notes),
            None => briefing.instructions.extend(self.config.settings.default_child_instructions.clone()),
        }
        self.restrict(role, &site.dir, &mut briefing);
        briefing.instructions.extend(guidance::limits(limits));
        self.instruct(site, &mut briefing);
        briefing
    }

    fn brief_for(&self, role: &Role, dir: &Path, briefing: &mut Briefing, notes: &mut Vec<String>) {
        let own = Some(role.instructions.value.to_string()).filter(|text| !text.trim().is_empty());
        if role.briefing.replaces_prompt.value {
            briefing.system_prompt = own;
        } else {
            briefing.instructions.extend(own);
        }
        briefing.context_files = match (role.briefing.project_context.value, role.briefing.global_context.value) {
            (false, _) => ContextFiles::None,
            (true, false) => ContextFiles::Project,
            (true, true) => ContextFiles::All,
        };
        let is_without_skills = self.host.flags.iter().any(|flag| flag == "--no-skills");
        briefing.skills = match &role.skills.value {
            Skills::Inherit => None,
            Skills::Only(paths) if !is_without_skills => {
                Some(paths.iter().map(|it| it.display().to_string()).collect())
            }
            Skills::Only(_) | Skills::None => Some(Vec::new()),
        };
        briefing.spawn = self.spawnable_by(role, &briefing.tools);
        briefing.instructions.extend(self.reading(role, dir));
        if let Some(file) = &role.briefing.output.value {
            briefing.instructions.push(output(file, can_write(&briefing.tools)));
            notes.push(match can_write(&briefing.tools) {
                true => format!("its role has it write its result to {file}"),
                false => format!("it cannot write {file}, its role's output, so its report takes that file's place"),
            });
        }
        match self.config.memory_folder(role) {
            Ok(Some(folder)) => {
                briefing.instructions.push(Memory::instructions(&folder, can_write(&briefing.tools)));
                briefing.memory_dir = Some(folder.display().to_string());
            }
            Ok(None) => {}
            Err(why) => notes.push(format!("it runs without its role's memory, since {why}")),
        }
    }

    /// The roles that a lead may launch, without those that could not start.
    fn spawnable_by(&self, role: &Role, tools: &[String]) -> Vec<Spawnable> {
        if self.depth() >= self.config.settings.max_depth || role.spawn.value.is_empty() {
            return Vec::new();
        }
        let obstacles = self.config.obstacles(&models::session_facts(self.host));
        let roles = self.config.roles.spawnable_by(role).filter(|it| !obstacles.contains_key(it.name.as_str()));
        let changes_files = role.gated.value || tools.iter().any(|tool| super::placement::may_write(tool));
        let roles = roles.filter(|it| changes_files || !it.gated.value);
        let describe =
            |it: &Role| Spawnable { name: it.name.clone(), description: text::one_line(&it.description.value, 200) };
        roles.map(describe).collect()
    }

    /// A resumed child has read these files already.
    fn reading(&self, role: &Role, dir: &Path) -> Option<String> {
        let files = &role.briefing.reads.value;
        (!files.is_empty() && self.earlier.is_none()).then(|| {
            let (files, dir) = (text::list(files), dir.display());
            format!("Before you start, read those of these files that exist, relative to {dir}: {files}.")
        })
    }

    /// Whatever restricts a lead restricts its children too.
    fn restrict(&self, role: Option<&Role>, dir: &Path, briefing: &mut Briefing) {
        let leads = self.lead_spec.map(|spec| &spec.briefing);
        if briefing.tools.iter().any(|tool| tool == "bash") {
            let own = role.into_iter().flat_map(|role| &role.tools.commands.value);
            for rules in leads.into_iter().flat_map(|lead| &lead.commands).chain(own) {
                briefing.commands.extend((!briefing.commands.contains(rules)).then(|| rules.clone()));
            }
            briefing.instructions.extend((!briefing.commands.is_empty()).then(|| shell::describe(&briefing.commands)));
        }
        let is_confined = role.is_some_and(|role| role.tools.workspace_only.value)
            || leads.is_some_and(|lead| lead.writable_dir.is_some());
        briefing.writable_dir = is_confined.then(|| dir.display().to_string());
    }
}

fn output(file: &str, can_write: bool) -> String {
    match can_write {
        true => format!("Write your full result to {file}, and sum it up in your report."),
        false => {
            format!("You cannot write {file}. Put all that it should hold in your report, which is saved instead.")
        }
    }
}
