//! The defaults that the users of each toolset expect.

use serde::Serialize;
use strum::{Display, EnumString, VariantNames};
use ts_rs::TS;

use crate::events::{Limits, TaskLimits, Toolset};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum InputRouting {
    Host,
    Mailbox,
}

pub struct Defaults {
    pub wake: bool,
    pub reject_duplicates: bool,
    pub writer_lease: bool,
    pub halt_on_escape: bool,
    pub user_input_routing: InputRouting,
    pub max_child_turn_retries: u32,
    pub fallback_to_parent_model: bool,
    pub max_depth: u32,
    pub max_running: u32,
    pub report_inline_bytes: usize,
    pub task: TaskDefaults,
}

/// The limits of a task for which neither the call nor the role sets any.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TaskDefaults {
    pub limits: TaskLimits,
    pub timeout_ms: Option<u64>,
}

impl Toolset {
    pub fn defaults(self) -> Defaults {
        let native = Defaults {
            wake: true,
            reject_duplicates: false,
            writer_lease: false,
            halt_on_escape: false,
            user_input_routing: InputRouting::Host,
            max_child_turn_retries: 0,
            fallback_to_parent_model: false,
            max_depth: 1,
            max_running: Limits::default().max_running,
            report_inline_bytes: 50 * 1024,
            task: TaskDefaults::default(),
        };
        match self {
            Self::Native => native,
            Self::Roles => Defaults {
                reject_duplicates: true,
                halt_on_escape: true,
                fallback_to_parent_model: true,
                max_running: 64,
                report_inline_bytes: 8000,
                ..native
            },
            Self::Delegate => Defaults {
                writer_lease: true,
                max_depth: 2,
                max_running: 16,
                task: TaskDefaults {
                    limits: TaskLimits { requests: Some(100), tool_calls: Some(100), cost_usd: None },
                    timeout_ms: Some(30 * 60_000),
                },
                ..native
            },
            Self::Codex => Defaults {
                wake: false,
                halt_on_escape: true,
                user_input_routing: InputRouting::Mailbox,
                max_child_turn_retries: 2,
                max_depth: 8,
                max_running: 3,
                report_inline_bytes: 8000,
                ..native
            },
        }
    }
}
