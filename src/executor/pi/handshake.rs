//! Checks a child before it gets its task. Pi runs commands concurrently, so each check waits for the one before.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{ChildSetup, Plan};
use crate::events::Effort;
use crate::text;

/// The child extension's command, and the type of the entries it answers with.
pub const PROBE: &str = "pi-subagents-probe";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Check {
    Moved,
    ProbeLoaded,
    ModelSet,
    EffortSupported(Effort),
    EffortSet,
    Probed,
    StateVerified,
}

pub enum Step {
    Send(Value),
    Passed(Option<Effort>),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum ProbeEntry {
    Missing(Vec<String>),
    Active(Vec<String>),
}

pub struct Handshake {
    check: Check,
    model: String,
    /// Pi was started on the model, and would refuse `set_model` for it.
    has_model: bool,
    effort: Option<Effort>,
    setup: ChildSetup,
    active_tools: Option<Vec<String>>,
}

/// Pi would send an unknown `/command` to the model, so the probe must be known to be registered before it is run.
fn look_for_probe() -> (Check, Value) {
    (Check::ProbeLoaded, json!({ "type": "get_commands" }))
}

impl Handshake {
    /// Also returns the first command.
    pub fn begin(plan: &Plan) -> (Self, Value) {
        let (model, setup) = (plan.model.clone(), plan.setup.clone());
        let (check, command) = match setup.moved_env {
            Some(_) => (Check::Moved, json!({ "type": "switch_session", "sessionPath": plan.session_file })),
            None => look_for_probe(),
        };
        let handshake = Self {
            check,
            model,
            has_model: plan.invocation.startup_model.is_some(),
            effort: plan.effort,
            setup,
            active_tools: None,
        };
        (handshake, command)
    }

    /// Returns the tools that the probe is still waiting for, if that is what the entry says.
    pub fn on_probe_entry(&mut self, data: Value) -> Option<Vec<String>> {
        match serde_json::from_value(data).ok()? {
            ProbeEntry::Missing(tools) => return Some(tools),
            ProbeEntry::Active(tools) => self.active_tools = Some(tools),
        }
        None
    }

    pub fn on_response(&mut self, result: Result<Value, String>) -> Result<Step, String> {
        let data = result.map_err(|error| match self.check {
            Check::ModelSet => {
                format!("the child cannot use {}: {error}; check its provider's credentials", self.model)
            }
            _ => format!("the child failed a startup check: {error}"),
        })?;
        let (next, command) = match (self.check, self.effort) {
            (Check::Moved, _) if data["cancelled"] == false => look_for_probe(),
            (Check::Moved, _) => return Err("the child's Pi did not move into its worktree".into()),
            (Check::ProbeLoaded, _) => {
                if !data["commands"].as_array().into_iter().flatten().any(|command| command["name"] == PROBE) {
                    return Err("the child did not load the subagent probe; reinstall pi-subagents-journal".into());
                }
                if self.has_model {
                    self.check = Check::ModelSet;
                    return self.on_response(Ok(Value::Null));
                }
                let (provider, id) = self.model.split_once('/').unwrap_or_default();
                (Check::ModelSet, json!({ "type": "set_model", "provider": provider, "modelId": id }))
            }
            // Pi clamps an effort that the model lacks and reports success, so we ask for the supported levels first.
            (Check::ModelSet, Some(effort)) => {
                (Check::EffortSupported(effort), json!({ "type": "get_available_thinking_levels" }))
            }
            (Check::EffortSupported(effort), _) => {
                let levels: Vec<_> =
                    data["levels"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
                if !levels.contains(&effort.to_string().as_str()) {
                    return Err(format!(
                        "{} does not support thinking {effort}; use {}",
                        self.model,
                        text::list(levels)
                    ));
                }
                (Check::EffortSet, json!({ "type": "set_thinking_level", "level": effort.to_string() }))
            }
            (Check::ModelSet | Check::EffortSet, _) => {
                let mut setup = self.setup.clone();
                setup.briefing.tools = self.setup.all_tools();
                let setup = json!(setup);
                (Check::Probed, json!({ "type": "prompt", "message": format!("/{PROBE} {setup}") }))
            }
            (Check::Probed, _) => {
                self.verify_tools()?;
                (Check::StateVerified, json!({ "type": "get_state" }))
            }
            (Check::StateVerified, _) => return self.verify_state(&data).map(Step::Passed),
        };
        self.check = next;
        Ok(Step::Send(command))
    }

    /// A probe that throws still gets a success reply, so only its entry counts.
    fn verify_tools(&mut self) -> Result<(), String> {
        let mut active = self.active_tools.take().ok_or("the child's probe did not report its tools")?;
        active.sort();
        let mut ordered = self.setup.all_tools();
        ordered.sort();
        if active != ordered {
            return Err(format!("the child has the tools [{}], not [{}]", text::list(active), text::list(ordered)));
        }
        Ok(())
    }

    fn verify_state(&self, state: &Value) -> Result<Option<Effort>, String> {
        let word = |value: &Value| value.as_str().unwrap_or("none").to_owned();
        let model = format!("{}/{}", word(&state["model"]["provider"]), word(&state["model"]["id"]));
        if model != self.model {
            return Err(format!("the child is on the model {model}, not {}", self.model));
        }
        let level = word(&state["thinkingLevel"]);
        match (self.effort, level.parse().ok()) {
            (Some(wanted), actual) if actual != Some(wanted) => {
                Err(format!("the child's thinking is {level}, not {wanted}"))
            }
            (_, actual) => Ok(actual),
        }
    }
}
