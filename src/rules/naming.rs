//! Handles the names that outlast one run: task names, and generations in a chain of resumes.

use std::collections::BTreeSet;

use super::Refusal;
use crate::events::{Ending, Handle, Launch, Limits, Origin, Phase};
use crate::projections::{Child, View};
use crate::text;

const ROOT: &str = "/root";
const MAX_NAME_CHARS: usize = 64;

/// Returns the child's position in its chain of resumes, counted from 1.
pub fn generation(view: &View, child: &Child) -> usize {
    view.handles.chain(child).count()
}

/// Returns the last run of each chain of resumes, oldest first.
pub fn agents(view: &View) -> impl Iterator<Item = &Child> {
    let continued: BTreeSet<_> = view.handles.all().filter_map(|child| child.launch.follows()).collect();
    view.handles.all().filter(move |child| !continued.contains(&child.handle))
}

/// Returns the last run of `member`'s chain, unless the generation `wanted` has been replaced by a newer assignment.
pub(super) fn current<'a>(view: &'a View, member: &'a Child, wanted: &str) -> Result<&'a Child, Refusal> {
    let first = |child| view.handles.chain(child).last().map(|first| first.handle);
    let (chain, wanted) = (first(member), wanted.trim());
    let last = view.handles.all().rfind(|child| first(child) == chain).unwrap_or(member);
    let now = generation(view, last);
    // A run that only continues after a timeout is not a new assignment, so the generation before it is still valid.
    let picks_up_pause = |child: &&Child| match child.launch.origin {
        Origin::Session(Some(earlier)) => view.handles.get(earlier).is_some_and(is_paused),
        _ => false,
    };
    let oldest = now - view.handles.chain(last).take_while(picks_up_pause).count();
    let handle = member.handle;
    let fact = match wanted.parse::<usize>() {
        _ if wanted == "latest" => return Ok(last),
        Ok(number) if (oldest..=now).contains(&number) => return Ok(last),
        Ok(number) if (1..oldest).contains(&number) => format!("generation {number} of {handle} is stale"),
        _ => format!("{handle} has no generation {}", text::one_line(wanted, 40)),
    };
    Err(Refusal::conflict(fact, format!("nothing was done; its current generation is {now}")))
}

fn is_paused(child: &Child) -> bool {
    child.ended.as_ref().is_some_and(|ended| ended.ending == Ending::TimedOut(Phase::Execution))
}

/// Returns a path such as `/root/audit/sa-4`. A child without a name goes by its handle.
pub fn path(view: &View, child: &Child) -> String {
    let own = child.launch.name.clone().unwrap_or_else(|| child.handle.to_string());
    let lead = view.handles.leads_of(child).next();
    format!("{}/{own}", lead.map_or_else(|| ROOT.into(), |lead| path(view, lead)))
}

/// Returns the last run with this task name or path.
pub(super) fn named<'a>(view: &'a View, name: &str) -> Option<&'a Child> {
    let name = name.trim();
    let wanted = if name.starts_with('/') { name.to_owned() } else { format!("{ROOT}/{name}") };
    view.handles.all().rfind(|child| path(view, child).eq_ignore_ascii_case(&wanted))
}

/// Checks that `given` can be part of a path, and cannot be mistaken for a handle or an id.
pub fn task_name(given: &str) -> Result<String, Refusal> {
    let name = given.trim();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    let is_reserved = ["root", "parent"].iter().any(|word| name.eq_ignore_ascii_case(word))
        || name.parse::<Handle>().is_ok()
        || name.parse::<uuid::Uuid>().is_ok();
    let why = match () {
        () if !name.chars().all(is_plain) => "it may hold only letters, digits, _ and -".into(),
        () if !(1..=MAX_NAME_CHARS).contains(&name.len()) => format!("it must have 1 to {MAX_NAME_CHARS} characters"),
        () if is_reserved => "it is reserved".into(),
        () => return Ok(name.to_owned()),
    };
    let fact = format!("task_name cannot be {:?}: {why}", text::one_line(name, 80));
    Err(Refusal::invalid(fact, "use a short name such as review_api"))
}

/// Checks the names and the number of new agents. A launch that resumes a child makes no new agent.
pub(super) fn check_agents(view: &View, limits: &Limits, launches: &[&Launch]) -> Result<(), Refusal> {
    let new: Vec<_> = launches.iter().filter(|launch| launch.follows().is_none()).collect();
    if let Some(holder) = new.iter().find_map(|launch| named(view, launch.name.as_ref()?)) {
        let fact = format!("{} already exists", path(view, holder));
        return Err(Refusal::conflict(fact, "give it more work with followup_task, or choose another task_name"));
    }
    let existing = || view.handles.all().filter(|child| child.launch.follows().is_none()).count();
    match limits.max_agents {
        Some(most) if !new.is_empty() && existing() + new.len() > most as usize => Err(Refusal::exhausted(
            format!("this session may have {} (maxLogicalAgents), and has {}", text::count(most, "agent"), existing()),
            match (most as usize).saturating_sub(existing()) {
                0 => format!("give the work to one of them with {}", super::advice::how_to_resume(new[0].toolset)),
                room => format!("launch at most {room}"),
            },
        )),
        _ => Ok(()),
    }
}
