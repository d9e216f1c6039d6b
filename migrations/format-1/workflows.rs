//! The sample's workflows, and a wait for a usage limit.

use super::*;

impl<K: FnMut(&str) -> Body> History<K> {
    pub(super) fn usage_limit(&mut self) {
        let until = time_of(10_000);
        self.admit(|_| {});
        self.start();
        self.events.push(Event::ProviderHeld { provider: "scripted".into(), until });
        self.add([UsageLimitHit { until }, Suspended { proof: Proof::Receipt, leftovers: Leftovers::default() }]);
        self.events.push(Event::ProviderReleased { provider: "scripted".into() });
    }

    /// One workflow for each way of ending, each of which resumes the one before it.
    pub(super) fn workflows(&mut self) {
        use WorkflowEvent::{
            Announced, Collected, CollectionRevoked, Continued, Ended, Noted, Paused, Started, StepIssued, StepSettled,
        };
        let mut body = |content| (self.keep)(content);
        let (script, report, json) = (body("return agent(\"Look.\")"), body("It is there."), body("{\"ok\":true}"));
        let (client, by) = (PARENT, Handle(1));
        let results = [
            StepResult::Produced { by, value: StepValue::Report(vec![report]) },
            StepResult::Reused { by, value: StepValue::Json(json) },
            StepResult::ChildFailed(by),
            StepResult::Refused(text("it cannot be continued")),
            StepResult::Loaded(script),
        ];
        let steps = (1..).zip(results).flat_map(|(number, result)| {
            let kind = if number == 5 { StepKind::Script } else { StepKind::Agent };
            let call = StepCall { number, kind, key: script.hash, label: "a.ts".into(), phase: "Look".into() };
            [StepIssued(call), StepSettled { number, result, output_tokens: 7 }]
        });
        let notes =
            [ScriptNote::PhaseBegan, ScriptNote::Logged, ScriptNote::Threw].map(|note| Noted(note("Look".into())));
        let pauses = [
            Pause::Crashed(time_of(500)),
            Pause::Stale,
            Pause::Quit,
            Pause::ByUser,
            Pause::Approval,
            Pause::AgentCap,
            Pause::TokenBudget,
            Pause::Blocked(text("the budget is used up")),
        ];
        let pauses = pauses.into_iter().flat_map(|why| [Paused(why), Continued { client, is_approved: true }]);
        let mut story: Vec<_> = steps.chain(notes).chain(pauses).collect();
        let endings = [
            WorkflowEnding::Replaced(WorkflowId(2)),
            WorkflowEnding::Stopped(Cause::Stop),
            WorkflowEnding::ScriptFailed(text("line 1: TypeError")),
            WorkflowEnding::Returned(json),
        ];
        for (number, ending) in (1..).zip(endings) {
            let borrows_from = (number > 1).then(|| WorkflowId(number - 1));
            let launch = Box::new(WorkflowLaunch { name: "look".into(), script, borrows_from, ..Default::default() });
            let id = Uuid::from_u64_pair(7, number);
            let events = [Started { run: RunId(id), request: RequestId(id), client, launch }].into_iter();
            let news = [Ended(ending), Announced(Announcement::Wake), Collected, CollectionRevoked];
            let events = events.chain(std::mem::take(&mut story)).chain(news);
            self.events.extend(events.map(|event| Event::Workflow(WorkflowId(number), event)));
        }
    }
}
