//! Tries a script with made-up results before it is started, so that its mistakes cost no agent.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::base::Refusal;
use crate::launch;
use crate::protocol::{ContextMode, Host};
use crate::roles::Config;
use crate::toolcall;
use crate::workflow::{End, Meta, Mode, ScriptProcess, StepRequest, ToScript};

/// Made-up results may send a sound script into a loop, so a trial that takes longer only finds nothing.
const PATIENCE: Duration = Duration::from_millis(1500);

/// Returns the script's `meta`, and the different `agent()` calls that could be seen.
pub async fn run(
    source: &str,
    args: Option<&str>,
    token_budget: Option<u64>,
) -> Result<(Meta, Vec<StepRequest>), Refusal> {
    let attempt = |mode| async move {
        let (mut process, start) = (ScriptProcess::start().ok()?, ToScript::Start { source, args, token_budget, mode });
        tokio::time::timeout(PATIENCE, process.ask(&start)).await.ok()?.ok()
    };
    let (described, yes, no) = tokio::join!(attempt(Mode::Describe), attempt(Mode::TrialYes), attempt(Mode::TrialNo));
    let (mut meta, mut steps) = (None, Vec::new());
    for reply in [described, yes, no].into_iter().flatten() {
        if let Some(End::Invalid(why)) = reply.end {
            let hint = "nothing was started; correct it: a script is plain JavaScript, without imports or types";
            return Err(Refusal::invalid(format!("the script cannot be run: {why}"), hint).about_field("script"));
        }
        meta = meta.or(reply.meta);
        steps.extend(reply.requests);
    }
    Ok((meta.unwrap_or_default(), steps))
}

/// Refuses the first call that no launch could serve. Returns whether one of them forks the conversation.
pub fn check(steps: Vec<StepRequest>, host: &Host, config: &Config) -> Result<bool, Refusal> {
    let mut forks = false;
    for StepRequest { prompt, options, place } in steps {
        let checked =
            toolcall::parse_step(prompt, options).and_then(|it| launch::precheck(&it, host, config).map(|()| it));
        let request = checked.map_err(|refusal| Refusal {
            fact: format!("{place}: {}", refusal.fact),
            hint: format!("{}; nothing was started", refusal.hint),
            ..refusal.about_field("script")
        })?;
        forks |= match request.context {
            Some(context) => context == ContextMode::Fork,
            None => request.agent.is_some_and(|name| role_forks(config, &name)),
        };
    }
    Ok(forks)
}

/// Whether one of the strings in a script or its arguments could ask for a fork. The conversation can be had only at the
/// start, and a trial misses the steps that depend on a real result.
pub fn mentions_fork(text: &str, config: &Config) -> bool {
    let strings: BTreeSet<_> = text.split(['"', '\'', '`']).collect();
    let forking = config.roles.all().filter(|(_, role)| role.is_ok_and(|role| role.briefing.forks.value));
    let names = forking.flat_map(|(name, _)| config.roles.aliases_of(name).chain([name]));
    names.chain(["fork"]).any(|name| strings.iter().any(|string| string.eq_ignore_ascii_case(name)))
}

fn role_forks(config: &Config, name: &str) -> bool {
    config.roles.find(name).is_ok_and(|role| role.briefing.forks.value)
}
