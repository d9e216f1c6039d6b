//! Carries out a script's calls: launches a step's child, or loads another script.

use super::runner::{Halt, Runner, send, store_text};
use crate::base::{Refusal, RefusalCode, off_thread};
use crate::engine::workflow::RunnerInput;
use crate::events::{Handle, StepId, StepResult};
use crate::launch::{self, Batch, Unresolved, continuation};
use crate::projections::Child;
use crate::protocol::{ContextMode, LaunchRequest};
use crate::report::Contents;
use crate::server::launching;
use crate::toolcall;
use crate::workflow::{StepRequest, ToScript};

impl Runner {
    async fn fetch(&mut self, number: u32) -> Result<StepRequest, Halt> {
        let request = self.ask(&ToScript::Fetch { number }).await?.requests.pop();
        request.ok_or_else(|| Halt::Failed(format!("the options of step {number} cannot be read")))
    }

    pub(super) async fn load(&mut self, number: u32) -> Result<(), Halt> {
        let options = self.fetch(number).await?.options;
        let library = super::library(&self.replay.host, &self.shared.agent_dir);
        let script = match options["scriptPath"].as_str() {
            Some(path) => library.by_path(path).await,
            None => library.by_name(options["name"].as_str().unwrap_or_default()).await,
        };
        let (bodies, keeping) = (self.shared.bodies.clone(), self.launch.script.keeping);
        let result = match script {
            Ok(script) => StepResult::Loaded(off_thread(move || bodies.put(&script.source, keeping)).await?),
            Err(refusal) => StepResult::Refused(store_text(&self.shared, refusal.to_string()).await),
        };
        self.settle(number, result).await;
        Ok(())
    }

    /// A call that can never be launched is the script's mistake. Any other refusal may pass.
    pub(super) async fn begin(&mut self, number: u32) -> Result<(), Halt> {
        let StepRequest { prompt, options, place } = self.fetch(number).await?;
        let halt = |refusal: Refusal| match refusal.code {
            RefusalCode::Invalid | RefusalCode::NotFound | RefusalCode::Denied => {
                Halt::Failed(format!("{place}: {refusal}"))
            }
            _ => Halt::Blocked(refusal.to_string()),
        };
        let mut request = toolcall::parse_step(prompt, options).map_err(halt)?;
        let call = self.peek(move |_, workflow| workflow.steps.get(&number).map(|step| step.call.clone())).await?;
        let title =
            call.map(|call| if call.phase.is_empty() { call.label } else { format!("{}: {}", call.phase, call.label) });
        request.description = title.filter(|title| !title.is_empty());
        let chain = match request.resume.clone() {
            Some(name) => self.chain(name).await?.map_err(halt)?,
            None => Vec::new(),
        };
        self.admit(number, request, chain).await.map_err(halt)
    }

    /// A child that cannot be continued fails its step, unless what is in the way holds up the other steps too.
    pub(super) async fn carry_on(&mut self, number: u32, child: Handle) -> Result<(), Halt> {
        let (chain, contents) = (self.chain(child.to_string()).await?.unwrap_or_default(), self.shared.contents());
        let last = chain.first().cloned().ok_or(Halt::Superseded)?;
        let admitted = match off_thread(move || continuation::request(&last, &contents)).await {
            Ok(request) => self.admit(number, request, chain).await,
            Err(refusal) => Err(refusal),
        };
        match admitted {
            Err(refusal) if refusal.code == RefusalCode::Conflict || refusal.field == Some("limits") => {
                self.settle(number, StepResult::Refused(store_text(&self.shared, refusal.fact).await)).await;
                Ok(())
            }
            other => other.map_err(|refusal| Halt::Blocked(refusal.to_string())),
        }
    }

    /// The child that `name` resumes, and those that it continued.
    async fn chain(&self, name: String) -> Result<Result<Vec<Child>, Refusal>, Halt> {
        self.peek(move |view, _| {
            let last = launch::resumed_child(view, None, &name)?;
            Ok(last.into_iter().flat_map(|last| view.handles.chain(last)).cloned().collect())
        })
        .await
    }

    async fn admit(&self, number: u32, mut request: LaunchRequest, chain: Vec<Child>) -> Result<(), Refusal> {
        request.step = Some(StepId { workflow: self.replay.workflow, number });
        (request.detach, request.wake) = (Some(self.launch.detach), Some(false));
        let (agent_dir, contents) = (self.shared.agent_dir.clone(), self.shared.contents());
        // Without a context of its own, the step forks if its role does.
        let conversation =
            self.launch.conversation.filter(|_| request.context.is_none_or(|it| it == ContextMode::Fork));
        let (mut batch, pid) = (Batch::of(request, chain, self.replay.host.clone()), self.replay.pid);
        let prepare = move || {
            batch.conversation = conversation.and_then(|body| contents.body(&body).ok()).map(|it| it.to_string());
            launching::prepare(batch, &agent_dir, &contents, pid).map_err(Unresolved::into_refusal)
        };
        let prepared = off_thread(prepare).await?;
        send(&self.shared, &self.replay, RunnerInput::Launch(Box::new(prepared))).await
    }
}
