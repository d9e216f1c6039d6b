//! Fits a child's start to its worktree as that turned out, which is known only once it has been made.

use std::path::Path;

use crate::events::Fence;
use crate::executor::Plan;
use crate::journal::Bodies;
use crate::projections::{Child, View};
use crate::workspace::{CHILDS_VERSION_SUFFIX, environment};

pub fn adapt_to_worktree(plan: &mut Plan, view: &View, child: &Child, bodies: &Bodies) {
    let read = |text| bodies.get_text(text).unwrap_or_default();
    let Some(work) = &child.workspace.work else {
        // The worktree may have been given up since the launch was planned.
        if child.workspace.declined.is_some() {
            plan.invocation.cwd = read(&child.launch.cwd).into();
        }
        // A subagent that shares its lead's worktree must also run that worktree's code.
        let leads = view.handles.leads_of(child).filter_map(|lead| lead.workspace.work.as_ref());
        return redirect(plan, leads.collect(), bodies);
    };
    let (worktree, checkout) = (read(&work.worktree.path), read(&work.worktree.checkout));
    let destiny = if work.review.is_some() { "are held for review" } else { "are applied to it" };
    let mut paragraph = format!(
        "You work in the Git worktree {worktree}, a copy of the checkout {checkout} with its uncommitted changes, .env \
         files and installed dependencies, but without other ignored files, such as build output, or submodules. Read \
         paths in your task that point into the checkout as the same paths in the worktree, and change nothing in the \
         checkout itself. When you complete, your changes {destiny}, committed or not. The uncommitted changes \
         that were here before you are the user's: do not discard them, leave them stashed or commit them unasked. \
         Give paths relative to the worktree in your report."
    );
    for lack in work.lacks.iter().map(read).collect::<String>().lines() {
        paragraph += &format!("\nNote: {lack}.");
    }
    if work.conflicts.count > 0 {
        paragraph += &format!(
            "\n\nYour earlier changes conflict with changes made in the checkout since. The worktree now has both. Resolve \
             these files before you finish:\n{}\nConflicting lines stand between `<<<<<<< checkout` and `>>>>>>> subagent`: keep \
             what both sides meant, and remove the markers. A file without markers is binary, or was deleted on one side. \
             If your version lies beside it as NAME{CHILDS_VERSION_SUFFIX} or NAME~ID, choose one and remove that copy. \
             There is no git merge to continue, and nothing to commit.",
            read(&work.conflicts.named)
        );
    }
    plan.setup.briefing.instructions.push(paragraph);
    let leads = view.handles.leads_of(child).filter_map(|lead| lead.workspace.work.as_ref());
    let chain: Vec<_> = [work].into_iter().chain(leads).collect();
    let origin = chain.last().map(|outermost| read(&outermost.worktree.checkout)).unwrap_or_default();
    plan.setup.briefing.fence = Some(Fence { checkout, worktree, origin });
    redirect(plan, chain, bodies);
}

/// `chain` runs from the innermost worktree outwards.
fn redirect(plan: &mut Plan, chain: Vec<&crate::projections::Work>, bodies: &Bodies) {
    for work in chain.into_iter().rev() {
        if let (Ok(checkout), Ok(path)) =
            (bodies.get_text(&work.worktree.checkout), bodies.get_text(&work.worktree.path))
        {
            environment::redirect(&mut plan.invocation.env, Path::new(&checkout), Path::new(&path));
        }
    }
}
