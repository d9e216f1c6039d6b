//! Whether a directory can have a worktree, and whether that would hold the project.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use super::checkout::Checkout;
use super::git::{self, Git};
use super::provide;

/// `merge-tree --write-tree` came with this one.
const OLDEST_GIT: (u32, u32) = (2, 38);

impl Checkout {
    /// The error says why a child of `cwd` cannot have a worktree.
    pub fn fit_for_worktree(git: &Git, cwd: &Path) -> io::Result<Self> {
        check_version(&git.line(&["version"])?)?;
        let checkout = Self::find(git, cwd)?;
        let (root, here) = (checkout.root.display(), git.at(cwd));
        let succeeds = |args: &[&str]| here.attempt(args, &[]).map(|output| output.status.success());
        let outside = provide::named_in_pi_settings(cwd).into_iter().find(|path| !path.starts_with(&checkout.root));
        let obstacle = if !cwd.starts_with(&checkout.root) || checkout.repository.to_str().is_none() {
            format!("the repository at {root} has a layout that is not supported")
        } else if !succeeds(&["rev-parse", "--quiet", "--verify", "HEAD^{commit}"])? {
            format!("the repository at {root} has no commit yet")
        } else if cwd != checkout.root && succeeds(&["check-ignore", "--quiet", "--no-index", "."])? {
            format!("the repository at {root} ignores {}", cwd.display())
        } else if let Some(path) = outside {
            format!(".pi/settings.json loads {} by a relative path that leaves the repository", path.display())
        } else if let Some(filter) = missing_filter(&git.at(&checkout.root), &checkout.root)? {
            filter
        } else {
            checkout.index_at_rest(git)?;
            let unmerged = git.at(&checkout.root).run(&["ls-files", "-z", "--unmerged"])?;
            match git::fields(&unmerged).find_map(git::entry) {
                Some((_, file)) => format!("{} has an unresolved merge conflict", checkout.root.join(file).display()),
                None => return Ok(checkout),
            }
        };
        Err(io::Error::other(obstacle))
    }

    /// Fails if `cwd` merely lies inside the repository, as a project does below a home folder that is under Git.
    pub fn check_tracks(&self, git: &Git, cwd: &Path) -> io::Result<()> {
        if cwd != self.root && git.at(cwd).run(&["ls-files", "-z", "--", "."])?.is_empty() {
            let (root, cwd) = (self.root.display(), cwd.display());
            return Err(io::Error::other(format!("the repository at {root} tracks nothing in {cwd}")));
        }
        Ok(())
    }
}

fn check_version(banner: &str) -> io::Result<()> {
    let mut numbers = banner.split([' ', '.']).filter_map(|word| word.parse().ok());
    if numbers.next().zip(numbers.next()) >= Some(OLDEST_GIT) {
        return Ok(());
    }
    let (major, minor) = OLDEST_GIT;
    Err(io::Error::other(format!("worktrees need git {major}.{minor} or later, and this is {banner}")))
}

/// Describes a filter that some file needs and whose program is not installed.
fn missing_filter(git: &Git, root: &Path) -> io::Result<Option<String>> {
    let settings = git.attempt(&["config", "-z", "--get-regexp", r"^filter\..*\.(clean|smudge|process)$"], &[])?.stdout;
    let settings = String::from_utf8_lossy(&settings);
    // Of two values for one key, the later counts.
    let commands: std::collections::BTreeMap<_, _> =
        settings.split('\0').filter_map(|it| it.split_once('\n')).collect();
    let is_installed = |program: &str| match program.contains('/') {
        true => root.join(program).exists(),
        false => std::env::split_paths(git.variable("PATH").unwrap_or_default()).any(|dir| dir.join(program).exists()),
    };
    let missing = commands.into_iter().filter_map(|(key, command)| {
        let program = shlex::split(command)?.into_iter().next()?;
        // What a shell would expand or carry out itself cannot be looked up. It fails later, if it does.
        let is_plain = !command.contains(['$', '`', ';', '|', '&', '(']) && !program.contains(['=', '~']);
        let name = key.strip_prefix("filter.")?.rsplit_once('.')?.0;
        (is_plain && !is_installed(&program)).then_some((name, program))
    });
    for (name, program) in missing.collect::<BTreeSet<_>>() {
        let users = git.attempt(&["ls-files", "-z", "--", &format!(":(attr:filter={name})")], &[])?;
        if !users.stdout.is_empty() {
            return Ok(Some(format!("its Git filter {name} needs the program {program}, which is not installed")));
        }
    }
    Ok(None)
}
