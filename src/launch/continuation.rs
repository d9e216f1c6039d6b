//! The launch that carries on a child which a crash, a quit or a limit cut short. It keeps that child's grant.

use super::session_file;
use crate::base::Refusal;
use crate::events::Conversation;
use crate::projections::Child;
use crate::protocol::{ContextMode, LaunchRequest, Task};
use crate::report::stored::Stored;
use crate::report::{Contents, guidance};

/// A child that got its task goes on in its conversation. One that never did is given it now.
pub fn request(child: &Child, contents: &Stored) -> Result<LaunchRequest, Refusal> {
    let launch = &child.launch;
    let prompt = contents.body(&launch.prompt).map_err(|fault| {
        Refusal::conflict(format!("cannot continue {}: its task is {fault}", child.handle), "launch it again")
    })?;
    let saved = session_file::of(child, &contents.bodies).ok().filter(|file| session_file::is_saved(file));
    // The journal cannot show whether Pi saved the task in the moment before it was ended.
    let is_in_file = || {
        let entries = saved.as_ref().and_then(|file| session_file::entries(file).ok()).unwrap_or_default();
        entries.contains(serde_json::Value::from(prompt.trim()).to_string().trim_matches('"'))
    };
    let has_task = child.was_given_task() && (child.stop_reason.is_some() || is_in_file());
    let has_history = matches!(launch.conversation, Conversation::Resumed { .. }) && saved.is_some();
    Ok(LaunchRequest {
        task: Task::Prompt(if has_task { guidance::INTERRUPTED.into() } else { prompt.to_string() }),
        resume: Some(child.handle.to_string()),
        context: Some(ContextMode::Auto),
        restarts: !has_task && !has_history,
        persist: Some(launch.conversation.file().is_some()),
        description: launch.description.clone(),
        wake: Some(launch.wake),
        startup_timeout_ms: Some(launch.startup_timeout_ms),
        detach: launch.detach.then_some(true),
        ..LaunchRequest::default()
    })
}
