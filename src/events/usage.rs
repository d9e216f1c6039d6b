//! Tokens and dollars, as Pi counts them.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub cache_write_1h: Option<u64>,
    pub reasoning: Option<u64>,
    pub image_output: Option<u64>,
    pub total_tokens: u64,
    pub cost: Cost,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cost {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
    pub total: f64,
    /// `total` is what the provider billed, with no estimate mixed in.
    pub billed: bool,
}

impl Usage {
    pub fn is_zero(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        if self.is_zero() {
            *self = other;
        } else if !other.is_zero() {
            let optional = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).reduce(u64::saturating_add);
            *self = Self {
                input: self.input.saturating_add(other.input),
                output: self.output.saturating_add(other.output),
                cache_read: self.cache_read.saturating_add(other.cache_read),
                cache_write: self.cache_write.saturating_add(other.cache_write),
                cache_write_1h: optional(self.cache_write_1h, other.cache_write_1h),
                reasoning: optional(self.reasoning, other.reasoning),
                image_output: optional(self.image_output, other.image_output),
                total_tokens: self.total_tokens.saturating_add(other.total_tokens),
                cost: Cost {
                    input: self.cost.input + other.cost.input,
                    output: self.cost.output + other.cost.output,
                    cache_read: self.cost.cache_read + other.cost.cache_read,
                    cache_write: self.cost.cache_write + other.cost.cache_write,
                    total: self.cost.total + other.cost.total,
                    billed: self.cost.billed && other.cost.billed,
                },
            };
        }
    }
}
