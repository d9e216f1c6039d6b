//! Renders replies, away from the loop: reports need their bodies read.

use super::wire::{Command, Details, Reply};
use crate::events::SteerReceipt;
use crate::projections::View;
use crate::report::{self, Contents, Facts, Outcome, Rendered, Snapshot, Status};
use crate::{clock, text};

/// How much of each output `status` shows when it lists every child, and `steer` at all.
const GLIMPSE_BYTES: usize = 160;

pub enum Answer {
    Ready(Reply),
    Reports(Reports),
    Snapshot(Box<View>),
}

pub struct Reports {
    pub command: Command,
    pub children: Vec<Facts>,
    pub remark: Remark,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Remark {
    None,
    Listing,
    Expired,
    Abandoned,
    Steered(u32),
}

impl Answer {
    pub fn render(self, contents: &dyn Contents) -> Reply {
        match self {
            Self::Ready(reply) => reply,
            Self::Reports(reports) => reports.render(contents),
            Self::Snapshot(view) => Reply::Snapshot { snapshot: Snapshot::of(&view, contents) },
        }
    }
}

impl Reports {
    fn render(self, contents: &dyn Contents) -> Reply {
        let Self { command, mut children, remark } = self;
        let collects = matches!(command, Command::Run | Command::Wait | Command::Stop);
        if children.len() > report::MAX_REPORTS {
            // Some will not fit, and those must not be the ones that the caller is waiting for.
            children.sort_by_key(|facts| !facts.unread);
        }
        children.iter_mut().for_each(|facts| facts.unread &= !collects);
        let is_glimpse = matches!(remark, Remark::Listing | Remark::Steered(_));
        let Rendered { reports, text } =
            report::render(&children, contents, if is_glimpse { GLIMPSE_BYTES } else { usize::MAX }, clock::now());
        let omitted = &children[reports.len()..];
        let is_running = reports.iter().any(|report| report.state.status != Status::Terminal);
        let failed = reports.iter().any(|report| report.state.outcome.is_some_and(|it| it != Outcome::Completed));
        let (lead, is_error) = match (remark, command) {
            (Remark::Steered(number), _) => steered(children.first(), number),
            (Remark::Abandoned, _) => ("The wait was aborted. The subagents keep running.", true),
            (Remark::Expired, Command::Run) => ("It is still running: use wait to collect its report.", failed),
            (Remark::Expired, _) => ("The wait timed out. The subagents keep running.", failed),
            (Remark::Listing, _) if reports.is_empty() => ("No subagents.", false),
            (_, Command::Wait) if reports.is_empty() => ("No subagent is running or unread.", false),
            (_, Command::Spawn) if is_running => ("Started in the background. You will be told when it ends.", false),
            (_, Command::Run | Command::Wait) => ("", failed),
            _ => ("", false),
        };
        let mut paragraphs = vec![lead.to_owned(), text];
        if !omitted.is_empty() {
            let handles = text::clip(&text::list(omitted.iter().map(|facts| facts.child.handle)), 400);
            paragraphs.push(format!("{} more did not fit, and can be asked for by handle: {handles}", omitted.len()));
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        let details = Details {
            command,
            results: reports,
            wait_expired: (remark == Remark::Expired).then_some(true),
            omitted_results: Some(omitted.len()).filter(|&count| count > 0),
        };
        Reply::Result { text: paragraphs.join("\n\n"), details, is_error }
    }
}

fn steered(facts: Option<&Facts>, number: u32) -> (&'static str, bool) {
    let child = facts.map(|facts| &facts.child);
    match child.and_then(|child| child.steer(number)?.receipt) {
        None if child.is_some_and(|child| child.is_queued()) => {
            ("Steering queued: it is sent once the task starts.", false)
        }
        Some(SteerReceipt::Queued) => ("Steering queued, not yet delivered: it is read after the current turn.", false),
        Some(SteerReceipt::Delivered) => ("Steering delivered.", false),
        Some(SteerReceipt::Handled) => ("Steering handled by one of the subagent's extensions, not its model.", false),
        Some(SteerReceipt::Undelivered) => ("Steering undelivered: the subagent never saw it.", true),
        None | Some(SteerReceipt::Unknown) => {
            ("Steering unknown: it was sent but not acknowledged, and may have taken effect. Do not resend it.", true)
        }
    }
}
