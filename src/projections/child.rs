//! One child's state.

use super::{Lifecycle, Mailbox, ProcessPhase, Route, Steer, Subject, Workspace};
use crate::events::*;

#[derive(Clone, Debug, PartialEq)]
pub struct Child {
    pub handle: Handle,
    pub run: RunId,
    pub request: RequestId,
    /// The Pi that is told of it and pays for it.
    pub client: ClientId,
    pub launch: Launch,
    pub stage: Stage,
    /// When the child got its slot. Until it has one, this is when it was admitted.
    pub started_at: Timestamp,
    pub supervisor: Option<ProcessId>,
    pub process: Option<ProcessId>,
    pub effort: Option<Effort>,
    pub awaited_tools: Option<Text>,
    pub deadline: Option<Deadline>,
    /// This stops changing when execution ends, so it records what was interrupted.
    pub activity: Option<Activity>,
    pub last_activity_at: Option<Timestamp>,
    pub messages: Vec<Message>,
    pub stop_reason: Option<StopReason>,
    pub mailbox: Mailbox,
    pub touched: Vec<Text>,
    pub result: Option<Body>,
    pub retries: u32,
    pub switches: Vec<Switch>,
    pub knows_budget_is_low: bool,
    pub knows_limit_is_near: bool,
    pub told_time_at: Option<Timestamp>,
    pub notes: Vec<Note>,
    pub stderr: Option<Body>,
    pub ended: Option<Ended>,
    pub cleanup: Option<Cleanup>,
    pub workspace: Workspace,
    /// If the child's daemon died while it was unfinished, this is when that daemon last wrote.
    pub orphaned_at: Option<Timestamp>,
    /// Whether records were lost while the child was unfinished, in which case a missing event proves nothing.
    pub has_gaps: bool,
    pub usage_waits: super::UsageWaits,
}

/// Says how far the launch got. Ending a child does not change its stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Queued,
    Launching,
    Supervised,
    Starting,
    Submitted,
    Working,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline {
    pub phase: Phase,
    pub started_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Message {
    pub said: Said,
    pub kind: MessageKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MessageKind {
    Answer,
    /// Text that was written beside a tool call.
    Narration,
    /// Text that an error or an abort cut off.
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch {
    pub reason: SwitchReason,
    /// Its place among the launch's models for that reason.
    pub index: usize,
    pub has_failed: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ended {
    pub at: Timestamp,
    pub ending: Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cleanup {
    pub at: Timestamp,
    /// This is set if the child became terminal without proof of cleanup. A late proof does not change its outcome.
    pub doubt: Option<Doubt>,
    pub proof: Option<Proof>,
    pub leftovers: Leftovers,
}

impl Message {
    pub fn is_answer(&self) -> bool {
        self.kind == MessageKind::Answer
    }
}

impl Child {
    pub(super) fn new(
        handle: Handle,
        AdmittedChild { run, request, client, launch }: AdmittedChild,
        at: Timestamp,
    ) -> Self {
        Self {
            handle,
            run,
            request,
            client,
            effort: launch.effort,
            launch,
            stage: Stage::Queued,
            started_at: at,
            supervisor: None,
            process: None,
            awaited_tools: None,
            deadline: None,
            activity: None,
            last_activity_at: None,
            messages: Vec::new(),
            stop_reason: None,
            mailbox: Mailbox::default(),
            touched: Vec::new(),
            result: None,
            retries: 0,
            switches: Vec::new(),
            knows_budget_is_low: false,
            knows_limit_is_near: false,
            told_time_at: None,
            notes: Vec::new(),
            stderr: None,
            ended: None,
            cleanup: None,
            workspace: Workspace::default(),
            orphaned_at: None,
            has_gaps: false,
            usage_waits: Default::default(),
        }
    }

    /// Whether the child has ended and its cleanup has been reported. Its changes to files may still be unsettled.
    pub fn is_over(&self) -> bool {
        self.ended.is_some() && self.cleanup.is_some()
    }

    /// Whether it is over, and what it did to files is settled too.
    pub fn is_terminal(&self) -> bool {
        self.is_over() && !self.workspace.is_unsettled()
    }

    /// Whether the child is terminal, with proof that none of its processes is running.
    pub fn is_proven_gone(&self) -> bool {
        self.is_terminal() && self.cleanup.as_ref().is_some_and(|cleanup| cleanup.proof.is_some())
    }

    pub fn lifecycle(&self) -> Lifecycle<'_> {
        Lifecycle {
            subject: Subject::Child(self.handle),
            run: self.run,
            phase: match (&self.ended, &self.cleanup) {
                (None, _) if self.is_suspending() => ProcessPhase::Ending,
                (None, _) => ProcessPhase::Wanted,
                (Some(_), None) => ProcessPhase::Ending,
                (Some(_), Some(Cleanup { proof: None, .. })) => ProcessPhase::Unconfirmed,
                (Some(_), Some(_)) => ProcessPhase::Gone,
            },
            supervisor: self.supervisor.as_ref(),
            process: self.process.as_ref(),
            has_gaps: self.has_gaps,
        }
    }

    pub fn is_suspending(&self) -> bool {
        self.usage_waits.is_suspending && self.ended.is_none()
    }

    /// Whether its task has been sent, to this Pi or to one that it has since given up.
    pub fn was_given_task(&self) -> bool {
        self.stage >= Stage::Submitted || self.usage_waits.suspensions > 0
    }

    /// Whether a usage limit ended it, because the wait would have been too long.
    pub fn was_ended_by_usage_limit(&self) -> bool {
        self.usage_waits.is_limited
            && self.ended.as_ref().is_some_and(|it| matches!(it.ending, Ending::ProviderFailed(_)))
    }

    pub fn is_queued(&self) -> bool {
        self.stage == Stage::Queued && self.ended.is_none()
    }

    /// It was queued when its daemon died, and cannot start until its client is back.
    pub fn awaits_environment(&self) -> bool {
        self.is_queued() && self.orphaned_at.is_some()
    }

    /// Returns the steer that has been sent and not yet answered. Steers are sent one at a time, to keep their order.
    pub fn steer_in_flight(&self) -> Option<&Steer> {
        let is_unanswered = |steer: &&Steer| steer.receipt.is_none() && steer.route == Route::Pushed;
        self.mailbox
            .steers
            .iter()
            .find(is_unanswered)
            .filter(|_| self.stage == Stage::Working && !self.usage_waits.is_suspending)
    }

    /// Returns who launched the child.
    pub fn launcher(&self) -> Party {
        self.launch.lead().map_or(Party::Root, Party::Child)
    }

    pub fn model_of(&self, switch: &Switch) -> Option<&ModelChoice> {
        self.launch.models_for(switch.reason).get(switch.index).copied()
    }

    /// The place of the model to switch to next for `reason`. Each model serves once, and never replaces itself.
    pub fn next_switch(&self, reason: SwitchReason) -> Option<usize> {
        let earlier = self.switches.iter().filter(|switch| switch.reason == reason);
        let tried: Vec<_> = earlier.filter_map(|switch| self.model_of(switch)).map(|model| &model.id).collect();
        self.launch.models_for(reason).iter().position(|it| it.id != *self.model() && !tried.contains(&&it.id))
    }

    /// Returns the model that the child uses now.
    pub fn model(&self) -> &Text {
        self.switched_to().map_or(&self.launch.model, |model| &model.id)
    }

    pub fn switched_to(&self) -> Option<&ModelChoice> {
        self.model_of(self.switches.iter().rfind(|switch| !switch.has_failed)?)
    }

    pub(super) fn apply(&mut self, at: Timestamp, event: &ChildEvent) {
        self.mailbox.apply(event);
        self.workspace.apply(at, event);
        match event {
            ChildEvent::UsageLimitHit { until } => {
                let waits = &mut self.usage_waits;
                (waits.is_limited, waits.is_suspending) = (true, self.ended.is_none());
                waits.total_ms = waits.total_ms.saturating_add(until.since(at));
                waits.time_left_ms = self.deadline.take().map(|deadline| deadline.expires_at.since(at));
            }
            ChildEvent::Suspended { .. } => {
                (self.usage_waits.is_suspending, self.usage_waits.suspensions) =
                    (false, self.usage_waits.suspensions + 1);
                (self.stage, self.supervisor, self.process, self.activity) = (Stage::Queued, None, None, None);
            }
            ChildEvent::LaunchStarted if self.usage_waits.suspensions > 0 => {
                (self.stage, self.usage_waits.is_limited) = (Stage::Launching, false);
            }
            ChildEvent::LaunchStarted => (self.stage, self.started_at) = (Stage::Launching, at),
            ChildEvent::SupervisorStarted(id) => (self.stage, self.supervisor) = (Stage::Supervised, Some(id.clone())),
            ChildEvent::ProcessSpawned(id) => (self.stage, self.process) = (Stage::Starting, Some(id.clone())),
            ChildEvent::DeadlineArmed { phase, expires_at } => {
                self.deadline = Some(Deadline { phase: *phase, started_at: at, expires_at: *expires_at });
            }
            ChildEvent::ProbeWaiting { tools } => self.awaited_tools = Some(tools.clone()),
            ChildEvent::ProbePassed { effort } => (self.effort, self.awaited_tools) = (*effort, None),
            ChildEvent::TaskSubmitted => {
                (self.stage, self.deadline, self.told_time_at) = (Stage::Submitted, None, Some(at));
                (self.activity, self.last_activity_at) = (Some(Activity::default()), Some(at));
            }
            ChildEvent::TaskAccepted => self.stage = Stage::Working,
            ChildEvent::ActivityObserved { activity, seen_at } => match &self.ended {
                None => (self.activity, self.last_activity_at) = (Some(activity.clone()), Some(*seen_at)),
                Some(ended) => self.last_activity_at = self.last_activity_at.max(Some(ended.at.min(*seen_at))),
            },
            ChildEvent::RequestFinished { text, stop, .. } => {
                let kind = match stop {
                    StopReason::Stop | StopReason::Length => MessageKind::Answer,
                    StopReason::ToolUse => MessageKind::Narration,
                    StopReason::Error | StopReason::Aborted | StopReason::Other => MessageKind::Unfinished,
                };
                self.messages.extend(text.map(|said| Message { said, kind }));
                self.stop_reason = Some(*stop);
            }
            ChildEvent::RequestCut { text, .. } => {
                self.messages.extend(text.map(|said| Message { said, kind: MessageKind::Unfinished }));
            }
            ChildEvent::Noted(note) => self.notes.push(note.clone()),
            ChildEvent::FileTouched(path) => self.touched.push(path.clone()),
            ChildEvent::ResultSubmitted(body) => self.result = Some(*body),
            ChildEvent::Retried => self.retries += 1,
            ChildEvent::ModelSwitched(reason) => {
                let index = self.next_switch(*reason).unwrap_or_default();
                self.switches.push(Switch { reason: *reason, index, has_failed: false });
            }
            ChildEvent::ModelSwitchFailed => self.switches.last_mut().into_iter().for_each(|it| it.has_failed = true),
            ChildEvent::Reminded(Reminder::Budget) => self.knows_budget_is_low = true,
            ChildEvent::Reminded(Reminder::Time) => self.told_time_at = Some(at),
            ChildEvent::ExecutionEnded(ending) => {
                // The child was stopped at a checkpoint, so no tool ran, although Pi reports a call as started before
                // it asks.
                if let (Ending::Exhausted(_), Some(activity)) = (ending, &mut self.activity) {
                    *activity = Activity::default();
                }
                self.ended = Some(Ended { at: self.orphaned_at.unwrap_or(at), ending: ending.clone() });
            }
            ChildEvent::StderrKept(body) => self.stderr = Some(*body),
            ChildEvent::CleanupConfirmed { proof, leftovers } => {
                let (at, doubt) = self.cleanup.as_ref().map_or((at, None), |earlier| (earlier.at, earlier.doubt));
                self.cleanup = Some(Cleanup { at, doubt, proof: Some(*proof), leftovers: leftovers.clone() });
            }
            ChildEvent::CleanupUnconfirmed(doubt) => {
                self.cleanup = Some(Cleanup { at, doubt: Some(*doubt), proof: None, leftovers: Leftovers::default() });
            }
            ChildEvent::Requeued => self.orphaned_at = None,
            ChildEvent::Reminded(Reminder::Limit) => self.knows_limit_is_near = true,
            ChildEvent::Admitted { .. }
            | ChildEvent::AdmittedInFormat1 { .. }
            | ChildEvent::LockAcquired
            | ChildEvent::Workspace(_)
            | ChildEvent::SteerRequested { .. }
            | ChildEvent::SteerAnswered { .. }
            | ChildEvent::WaitStarted { .. }
            | ChildEvent::WaitEnded { .. }
            | ChildEvent::UsageReported(_)
            | ChildEvent::DeadlineExpired(_)
            | ChildEvent::LockReleased
            | ChildEvent::Announced(_)
            | ChildEvent::Collected
            | ChildEvent::CollectionRevoked
            | ChildEvent::Charged
            | ChildEvent::ChargeRevoked => {}
        }
    }
}
