//! One child's events, which must come in order and on time.

use crate::events::*;

#[derive(Clone, Default)]
pub struct Story {
    /// How long the present phase may take, and since when.
    clock: Option<(u64, Timestamp)>,
    startup_ms: u64,
    execution_ms: Option<u64>,
    pub tokens: u64,
    pub has_ended: bool,
    pub is_terminal: bool,
    pub is_proven: bool,
}

impl Story {
    pub fn of(launch: &Launch) -> Self {
        Self { startup_ms: launch.startup_timeout_ms, execution_ms: launch.execution_timeout_ms, ..Self::default() }
    }

    pub fn see(&mut self, handle: Handle, at: Timestamp, event: &ChildEvent) {
        use ChildEvent::*;
        let is_bookkeeping = matches!(
            event,
            CleanupConfirmed { .. }
                | LockReleased
                | Workspace(_)
                | Announced(_)
                | Collected
                | CollectionRevoked
                | Charged
                | ChargeRevoked
        );
        assert!(is_bookkeeping || !self.is_terminal, "the report of {handle} changed after its end: {event:?}");
        match event {
            LaunchStarted | TaskSubmitted | SteerRequested { .. } | WaitStarted { .. } | ExecutionEnded(_)
                if self.has_ended =>
            {
                panic!("{handle} had ended before {event:?}")
            }
            ProcessSpawned(_) if !self.has_ended => self.clock = Some((self.startup_ms, at)),
            TaskSubmitted => self.clock = self.execution_ms.map(|ms| (ms, at)),
            RequestFinished { usage, .. } | RequestCut { usage, .. } | UsageReported(usage) => {
                self.tokens += usage.input;
            }
            ExecutionEnded(ending) => {
                assert!(!matches!(ending, Ending::TimedOut(_)) || self.is_late(at), "{handle} timed out early");
                (self.has_ended, self.clock) = (true, None);
            }
            CleanupConfirmed { .. } | CleanupUnconfirmed(_) => {
                assert!(self.has_ended && !self.is_proven, "{handle} is cleaned up out of turn");
                (self.is_terminal, self.is_proven) = (true, matches!(event, CleanupConfirmed { .. }));
            }
            LockReleased => assert!(self.is_proven, "the lock of {handle} was released without proof"),
            Collected | Charged => assert!(self.is_terminal, "{handle} was handed over unfinished"),
            _ => {}
        }
    }

    pub fn is_late(&self, now: Timestamp) -> bool {
        self.clock.is_some_and(|(ms, since)| since.plus(ms) <= now)
    }
}
