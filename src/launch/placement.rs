//! Where a task works: in the caller's directory or in a worktree, and under which restraints.

use std::io;
use std::path::{Path, PathBuf};

use super::Resolver;
use super::review::Conditions;
use crate::base::ApplyMode;
use crate::events::{Briefing, Handle, Isolation, RequiredBy, RunId, WorkspaceEvent, Worktree};
use crate::journal::Bodies;
use crate::projections::{Child, Parting};
use crate::protocol::{Host, LaunchRequest};
use crate::report::Contents;
use crate::roles::{READ_ONLY_TOOLS, Role};
use crate::rules::{Placement, Refusal};
use crate::text;
use crate::workspace::{Checkout, CheckoutLock, Git, Place, lease};

/// Git only reads here.
const ANY_UMASK: u32 = 0o077;

pub struct Site {
    pub isolation: Isolation,
    /// Where the child's Pi runs.
    pub dir: PathBuf,
    worktree: Option<(Place, Checkout)>,
    heir_of: Option<Handle>,
    declined: Option<String>,
    /// The checkout, and the file that is its lease.
    lease: Option<(PathBuf, PathBuf)>,
    gate_folder: Option<PathBuf>,
    /// Whether it may work in the caller's directory if making its worktree fails.
    may_share: bool,
    setup: Option<Vec<String>>,
    conditions: Conditions,
}

pub(super) fn may_write(tool: &str) -> bool {
    !READ_ONLY_TOOLS.contains(&tool)
}

/// Whether the parent could change files itself, or have a subagent do so.
pub fn can_write(host: &Host) -> bool {
    host.active_tools.iter().chain(&host.callable_tools).any(|tool| may_write(tool))
}

/// Work can be held for review only in a worktree, so asking for a review asks for one. The `apply` setting is the
/// exception: it is about the worktrees that there are anyway.
fn isolation(
    request: &LaunchRequest,
    role: Option<&Role>,
    is_writer: bool,
    conditions: &mut Conditions,
) -> Result<Isolation, Refusal> {
    let roles = role.map(|role| role.isolation.value).unwrap_or_default();
    let isolation = request.isolation.unwrap_or(roles);
    let is_asked_for = [request.apply, role.and_then(|role| role.apply.value)].contains(&Some(ApplyMode::Review));
    if isolation != Isolation::Shared {
        return Ok(isolation);
    }
    if !is_writer || conditions.review.is_none() || (!is_asked_for && roles == Isolation::Shared) {
        conditions.review = None;
        return Ok(isolation);
    }
    if request.isolation.is_none() || request.resume.is_some() {
        return Ok(Isolation::Worktree);
    }
    let whose = if conditions.review == Some(RequiredBy::User) {
        "the user reviews this role's changes"
    } else {
        "apply is review"
    };
    Err(Refusal::denied(format!("{whose}, so it needs a worktree"), "leave isolation out").about_field("isolation"))
}

impl Resolver<'_> {
    /// Takes from a gated role's `tools` those that could change files.
    pub(super) fn site(
        &self,
        request: &LaunchRequest,
        role: Option<&Role>,
        tools: &mut Vec<String>,
        run: RunId,
        cwd: &Path,
    ) -> Result<Site, Refusal> {
        let (git, is_gated) = (Git::new(&self.host.env, ANY_UMASK), role.is_some_and(|role| role.gated.value));
        let is_writer = is_gated || tools.iter().any(|tool| may_write(tool));
        tools.retain(|tool| !is_gated || !may_write(tool));
        if is_gated && !self.caller_may_change_any_file() {
            return Err(Refusal::denied(
                "you may not launch a gated role, since you cannot change every file that it could",
                "choose another role",
            ));
        }
        let mut conditions = self.conditions(request, role)?;
        let isolation = isolation(request, role, is_writer, &mut conditions)?;
        let mut site = Site {
            isolation,
            dir: cwd.into(),
            worktree: None,
            heir_of: None,
            declined: None,
            lease: None,
            gate_folder: None,
            may_share: false,
            setup: None,
            conditions,
        };
        if let Some(earlier) = self.earlier {
            self.inherit(earlier, cwd, &mut site)?;
        }
        if site.worktree.is_none() && isolation != Isolation::Shared {
            // Only someone who asks for a worktree by name wants one of a folder that the repository does not track.
            let tracked = |it: Checkout| {
                if isolation == Isolation::Auto { it.check_tracks(&git, cwd).map(|()| it) } else { Ok(it) }
            };
            match Checkout::fit_for_worktree(&git, cwd).and_then(tracked) {
                Ok(checkout) => site.worktree = Some((Place { agent_dir: self.agent_dir.into(), name: run }, checkout)),
                Err(why) if site.conditions.review.is_some() => {
                    let hint = match site.conditions.review {
                        Some(RequiredBy::User) => {
                            "put that right, or ask the user to change apply in their settings or role"
                        }
                        _ => "put that right, or leave apply out",
                    };
                    return Err(Refusal::conflict(
                        format!("a review needs a worktree, and none can be made: {why}"),
                        hint,
                    ));
                }
                Err(why) if isolation == Isolation::Auto => site.declined = Some(why.to_string()),
                Err(why) => {
                    let hint = match self.names.has("isolation") {
                        true => "put that right, or use isolation \"shared\" to work in the directory itself",
                        false => "put that right, or use a role that does not work in a worktree",
                    };
                    return Err(Refusal::conflict(format!("cannot make a worktree: {why}"), hint));
                }
            }
        }
        let needs_lease = is_writer && self.config.settings.writer_lease;
        if let Some((place, checkout)) = &site.worktree {
            site.dir = place.path().iter().chain(cwd.strip_prefix(&checkout.root).unwrap_or(Path::new(""))).collect();
            site.gate_folder = is_gated.then(|| CheckoutLock::of_worktree(place).0);
            // A script's parallel steps would otherwise all land at once. One that goes on keeps what it had.
            if request.step.is_some() && request.apply.is_none() && self.earlier.is_none() {
                site.conditions.review.get_or_insert(RequiredBy::Caller);
            }
            // A gate and a lease would have to be arranged now.
            site.may_share =
                isolation == Isolation::Auto && !is_gated && !needs_lease && site.conditions.review.is_none();
            // In another repository the command would run scripts that nobody has trusted.
            let is_own = Path::new(&self.host.cwd).canonicalize().is_ok_and(|own| own.starts_with(&checkout.root));
            site.setup = self.config.settings.worktree_setup.clone().filter(|_| is_own);
        } else if is_gated || needs_lease {
            let checkout = Checkout::find(&git, cwd).ok();
            site.gate_folder = is_gated.then(|| {
                checkout.as_ref().map_or_else(|| CheckoutLock::of_plain(self.agent_dir, cwd), CheckoutLock::of).0
            });
            let root = checkout.map_or_else(|| cwd.into(), |checkout| checkout.root);
            let file = lease::file(self.agent_dir, &root, self.lender(&root));
            site.lease = needs_lease.then_some((root, file));
        }
        Ok(site)
    }

    /// A gated role writes through the daemon, where a lead's shell patterns and writable folder would not bind it.
    fn caller_may_change_any_file(&self) -> bool {
        let (Some(lead), Some(spec)) = (self.lead, self.lead_spec) else { return true };
        let writes_freely = |tool: &String| may_write(tool) && (tool != "bash" || spec.briefing.commands.is_empty());
        spec.briefing.writable_dir.is_none() && (lead.launch.gated || self.host.active_tools.iter().any(writes_freely))
    }

    fn inherit(&self, earlier: &Child, cwd: &Path, site: &mut Site) -> Result<(), Refusal> {
        let handle = earlier.handle;
        if let Some(Parting::HandedOver(heir)) = earlier.workspace.work.as_ref().and_then(|work| work.parting) {
            return Err(Refusal::conflict(
                format!("cannot resume {handle}: {heir} took its work over"),
                format!("resume {heir}"),
            ));
        }
        let Some(Worktree { name, path, checkout, repository, .. }) =
            earlier.workspace.kept().map(|work| &work.worktree)
        else {
            return Ok(());
        };
        let read = |text| PathBuf::from(self.contents.text(text));
        let cannot = |why: String, or: &str| {
            let hint = format!("{or}have the user run /subagents apply {handle} or /subagents discard {handle} first");
            Err(Refusal::conflict(format!("cannot resume {handle}{why}"), hint))
        };
        if site.isolation == Isolation::Shared || cwd != read(&earlier.launch.cwd) {
            return cannot(" elsewhere: its work is kept in a worktree".into(), "leave isolation and cwd out, or ");
        }
        if !read(earlier.directory()).is_dir() {
            return cannot(format!(": its directory {} is gone", read(earlier.directory()).display()), "");
        }
        site.worktree =
            Some((Place::at(&read(path), *name), Checkout { root: read(checkout), repository: read(repository) }));
        site.heir_of = Some(handle);
        Ok(())
    }

    /// The lead, if it has `root` to itself.
    fn lender(&self, root: &Path) -> Option<RunId> {
        let workspace = &self.lead?.workspace;
        let own =
            workspace.lease.as_ref().map(|it| &it.checkout).or(workspace.work.as_ref().map(|it| &it.worktree.path));
        self.lead.filter(|_| own.is_some_and(|own| Path::new(&self.contents.text(own)) == root)).map(|lead| lead.run)
    }

    pub(super) fn instruct(&self, site: &Site, briefing: &mut Briefing) {
        if site.heir_of.is_none()
            && self.earlier.is_some_and(|it| site.worktree.is_some() || it.workspace.work.is_some())
        {
            let dir = site.dir.display();
            briefing
                .instructions
                .push(format!("Your directory is now {dir}. Read files there again before you edit them."));
        }
        if let Some((name, _)) = &site.conditions.check {
            briefing.has_check = true;
            briefing.instructions.push(format!(
                "When you finish, the user's check {} is run on your work. If it fails you get its output, and can try \
                 again twice.",
                text::quoted(name)
            ));
        }
        if site.gate_folder.is_some() {
            let names: Vec<_> = self.config.settings.trusted_commands.keys().cloned().collect();
            let trusted = if names.is_empty() { "none".into() } else { text::list(names) };
            briefing.instructions.push(format!(
                "You change files only through schema_hypothesize, then schema_verify, then schema_commit. \
                 Trusted commands: {trusted}."
            ));
        }
    }
}

impl Site {
    pub fn has_worktree(&self) -> bool {
        self.worktree.is_some()
    }

    pub fn is_new_worktree(&self) -> bool {
        self.worktree.is_some() && self.heir_of.is_none()
    }

    pub fn store(&self, bodies: &Bodies) -> io::Result<Placement> {
        let path = |path: &Path| bodies.put_text(&path.display().to_string());
        let mut events = Vec::new();
        if let Some((place, Checkout { root, repository })) = self.worktree.as_ref().filter(|_| self.heir_of.is_none())
        {
            events.push(WorkspaceEvent::WorktreeAssigned(Worktree {
                name: place.name,
                path: path(&place.path())?,
                cwd: path(&self.dir)?,
                checkout: path(root)?,
                repository: path(repository)?,
            }));
            events.extend(self.may_share.then_some(WorkspaceEvent::SharingAllowed));
            if let Some(words) = &self.setup {
                events.push(WorkspaceEvent::SetupAssigned(bodies.put_text(&serde_json::to_string(words)?)?));
            }
        }
        if let Some(why) = &self.declined {
            events.push(WorkspaceEvent::WorktreeDeclined(bodies.put_text(why)?));
        }
        if let Some((checkout, file)) = &self.lease {
            events.push(WorkspaceEvent::LeaseRequired { checkout: path(checkout)?, file: path(file)? });
        }
        if let Some(checkout_lock) = &self.gate_folder {
            events.push(WorkspaceEvent::GateAssigned(path(checkout_lock)?));
        }
        events.extend(self.conditions.store(bodies)?);
        Ok(Placement { heir_of: self.heir_of, events })
    }
}
