//! Renders replies, away from the loop: reports need their bodies read.

use crate::events::{ChildMessage, Delivery, Handle, Party, RequestId, SteerReceipt, Text};
use crate::projections::{Child, Route, View};
use crate::protocol::{Command, Details, Interrupter, Reply};
use crate::report::workflow::{WorkflowFacts, WorkflowReport};
use crate::report::{self, ChildReport, Contents, Facts, Rendered, Snapshot, Status, guidance, phrases};
use crate::{clock, text};

/// How much of each output `status` shows when it lists every child, and `steer` at all.
const GLIMPSE_BYTES: usize = 160;
/// The results of the workflows in one reply share this, or a quarter of it beside children's reports.
const WORKFLOW_RESULT_BYTES: usize = 40 * 1024;

pub enum Answer {
    Ready(Reply),
    Reports(Reports),
    Talked(Talked),
    Workspace(super::workspace::Answer),
    Snapshot(Box<View>),
}

pub struct Reports {
    pub command: Command,
    pub children: Vec<Facts>,
    pub workflows: Vec<WorkflowFacts>,
    /// What else the caller should know, a paragraph each.
    pub remarks: Vec<String>,
    pub remark: Remark,
    /// The fields of the call that had no effect.
    pub ignored: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Remark {
    None,
    Listing,
    Expired,
    Interrupted(Interrupter),
    /// This child is waiting for the caller's answer.
    Awaited(Handle),
    Abandoned,
    Steered(u32),
}

impl Answer {
    pub fn render(self, contents: &dyn Contents) -> Reply {
        match self {
            Self::Ready(reply) => reply,
            Self::Reports(reports) => reports.render(contents),
            Self::Talked(talked) => talked.render(contents),
            Self::Workspace(answer) => answer.render(contents),
            Self::Snapshot(view) => Reply::Snapshot { snapshot: Snapshot::of(&view, contents) },
        }
    }
}

impl Reports {
    fn render(self, contents: &dyn Contents) -> Reply {
        let Self { command, mut children, workflows, remarks, remark, ignored } = self;
        let collects = matches!(command, Command::Run | Command::Wait | Command::Stop);
        if children.len() > report::MAX_REPORTS {
            // Some will not fit, and those must not be the ones that the caller is waiting for.
            children.sort_by_key(|facts| !facts.unread);
        }
        children.iter_mut().for_each(|facts| facts.unread &= !collects);
        let is_glimpse = matches!(remark, Remark::Listing | Remark::Steered(_));
        let Rendered { reports, text } =
            report::render(&children, contents, if is_glimpse { GLIMPSE_BYTES } else { usize::MAX }, clock::now());
        let room = if children.is_empty() { WORKFLOW_RESULT_BYTES } else { WORKFLOW_RESULT_BYTES / 4 };
        let max_result = if is_glimpse { GLIMPSE_BYTES } else { room / workflows.len().max(1) };
        let (workflows, workflow_texts): (Vec<_>, Vec<_>) =
            workflows.iter().map(|facts| facts.render(contents, max_result, clock::now())).unzip();
        let is_empty = reports.is_empty() && workflows.is_empty();
        let omitted = &children[reports.len()..];
        let is_running = reports.iter().any(|report| report.state.status != Status::Terminal);
        let failed = reports.iter().any(ChildReport::is_failure) || workflows.iter().any(WorkflowReport::is_failure);
        let is_batch = reports.len() > 1;
        let cycle;
        let (lead, is_error) = match (remark, command) {
            (Remark::Awaited(asker), _) => {
                let how =
                    crate::rules::how_to_steer(children.first().map(|it| it.child.launch.toolset).unwrap_or_default());
                cycle = format!(
                    "Waiting would close a cycle: {asker} is waiting for your answer. Write to it with {how}, or stop it."
                );
                (cycle.as_str(), true)
            }
            (Remark::Interrupted(Interrupter::Input), _) => {
                ("The user has written, so the wait ended early. The subagents keep running.", failed)
            }
            (Remark::Interrupted(Interrupter::Message), _) => {
                ("A message for you follows, so the wait ended early. The subagents keep running.", failed)
            }
            (Remark::Expired, Command::Run) if is_batch => {
                ("Some are still running: use wait to collect their reports.", failed)
            }
            (Remark::Steered(number), _) => steered(children.first(), number),
            (Remark::Abandoned, _) => ("The wait was aborted. The subagents keep running.", true),
            (Remark::Expired, Command::Run) => ("It is still running: use wait to collect its report.", failed),
            (Remark::Expired, _) => ("The wait timed out. The subagents keep running.", failed),
            (Remark::Listing, _) if is_empty => ("No subagents.", false),
            (_, Command::Wait) if is_empty => ("No subagent is running or unread.", false),
            (_, Command::Workflow) => {
                ("Started in the background. You will be told when it ends, so do not poll.", false)
            }
            (_, Command::Continue) if is_empty && remarks.is_empty() => ("Nothing is paused or was cut short.", false),
            (_, Command::Continue) if is_empty => ("", true),
            (_, Command::Continue) => ("Going on in the background. You will be told of the end.", false),
            (_, Command::Spawn) if is_running && is_batch => {
                ("Started in the background. You will be told when all have ended.", false)
            }
            (_, Command::Spawn) if is_running => ("Started in the background. You will be told when it ends.", false),
            (_, Command::Run | Command::Wait) => ("", failed),
            _ => ("", false),
        };
        let mut paragraphs = [vec![lead.to_owned()], workflow_texts, vec![text], remarks].concat();
        // A resume takes the handle, so the long path is worth its tokens only when the model asks about one child.
        if let ([report], Command::Status, false) = (reports.as_slice(), command, remark == Remark::Listing) {
            paragraphs.extend(report.session_file.iter().map(|file| format!("Session: {file}")));
        }
        if !omitted.is_empty() {
            let handles = text::clip(&text::list(omitted.iter().map(|facts| facts.child.handle)), 400);
            paragraphs.push(format!("{} more did not fit, and can be asked for by handle: {handles}", omitted.len()));
        }
        if !ignored.is_empty() {
            paragraphs.push(format!("Ignored, since {command} has no use for them: {}.", text::list(ignored)));
        }
        paragraphs.retain(|paragraph| !paragraph.is_empty());
        let details = Details {
            command,
            results: reports,
            workflows: Some(workflows).filter(|workflows| !workflows.is_empty()),
            wait_expired: (remark == Remark::Expired).then_some(true),
            interrupted_by: if let Remark::Interrupted(by) = remark { Some(by) } else { None },
            omitted_results: Some(omitted.len()).filter(|&count| count > 0),
        };
        Reply::Result { text: paragraphs.join("\n\n"), details, is_error }
    }
}

fn steered(facts: Option<&Facts>, number: u32) -> (&'static str, bool) {
    let child = facts.map(|facts| &facts.child);
    let steer = child.and_then(|child| child.mailbox.get(number));
    let delivery = steer.map(|steer| steer.message.delivery);
    match steer.and_then(|steer| steer.receipt) {
        None if steer.is_some_and(|steer| steer.route == Route::Held) => {
            ("Steering queued in its inbox: it is read when it next waits for messages.", false)
        }
        Some(SteerReceipt::Queued) if delivery == Some(Delivery::FollowUp) => {
            ("Steering queued, not yet delivered: it is read once the task is done.", false)
        }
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

/// The result of a child's `message` tool.
pub struct Talked {
    remark: String,
    received: Vec<ChildMessage>,
    launcher: Party,
}

impl Talked {
    pub fn of(view: &View, speaker: &Child, request: RequestId, to: Option<Party>, waits: bool) -> Self {
        let handed = speaker.mailbox.steers.iter().filter(|steer| steer.route == Route::Handed(request));
        let received: Vec<_> = handed.map(|steer| steer.message).collect();
        let has_ended = |to| matches!(to, Party::Child(it) if view.handles.get(it).is_none_or(|it| it.ended.is_some()));
        let remark = match to {
            Some(to) if !waits => format!("Queued for {}, to be read after its current turn.", phrases::party(to)),
            Some(to) if received.iter().any(|message| message.from == to) => String::new(),
            Some(to) if has_ended(to) => format!("{} has ended without answering.", phrases::party(to)),
            Some(to) if !received.is_empty() => {
                format!("Sent. {} has not answered yet, but this came:", phrases::party(to))
            }
            None if !received.is_empty() => String::new(),
            _ if speaker.mailbox.has_queued_steer() => "A message for you follows, so the wait ended early.".into(),
            Some(_) => "Sent, but no answer came in time. Go on without it, or wait again.".into(),
            None => "No message came in time.".into(),
        };
        Self { remark, received, launcher: speaker.launcher() }
    }

    fn render(self, contents: &dyn Contents) -> Reply {
        let open = |message: &ChildMessage| {
            guidance::handed(message, self.launcher, &contents.text(&Text::Spilled(message.body)))
        };
        let paragraphs = [self.remark.clone()].into_iter().chain(self.received.iter().map(open));
        Reply::Text { text: paragraphs.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n") }
    }
}
