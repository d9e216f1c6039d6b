//! When a worktree's finished work is applied. Calls, roles and settings all choose this, and no event stores it.

use serde::Serialize;
use strum::{Display, EnumString, VariantNames};

/// The later variant is the more cautious one.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum ApplyMode {
    #[default]
    Auto,
    Review,
}
