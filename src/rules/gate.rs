//! Decides on a gated role's changes. A commit needs a fresh certificate, and uses it up.

use super::Refusal;
use super::workspace::within;
use crate::events::WorkspaceEvent::*;
use crate::events::*;
use crate::projections::{Child, Hypothesis, Standing};

pub const CERTIFICATE_LIFE_MS: u64 = 30_000;
const MAX_HYPOTHESES: usize = 256;

#[derive(Clone, Debug)]
pub enum GateStep {
    Hypothesize(Body),
    /// `token` is the hash of the certificate that the child gets if the evidence holds.
    Verify {
        number: u32,
        token: Hash,
    },
    Commit {
        number: u32,
        token: Hash,
        change: Body,
    },
    Abort {
        number: u32,
    },
}

impl GateStep {
    /// Returns the number of the hypothesis that the step is about, or `None` if it states a new one.
    pub fn number(&self) -> Option<u32> {
        match self {
            Self::Hypothesize(_) => None,
            Self::Verify { number, .. } | Self::Commit { number, .. } | Self::Abort { number } => Some(*number),
        }
    }
}

pub(super) fn decide(child: &Child, step: GateStep, now: Timestamp) -> Result<Vec<Event>, Refusal> {
    if child.workspace.gate_folder.is_none() || child.ended.is_some() {
        return Err(Refusal::denied(
            "only a running subagent of a gated role has these tools",
            "leave the files alone",
        ));
    }
    if child.workspace.commit_in_flight().or(child.workspace.verification_in_flight()).is_some() {
        return Err(Refusal::busy("an earlier schema call is still under way", "make one at a time"));
    }
    let hypotheses = &child.workspace.hypotheses;
    let event = match step {
        GateStep::Hypothesize(_) if hypotheses.len() >= MAX_HYPOTHESES => {
            return Err(Refusal::exhausted(
                format!("a task may have {MAX_HYPOTHESES} hypotheses"),
                "report what is left",
            ));
        }
        GateStep::Hypothesize(evidence) => {
            Hypothesized { number: hypotheses.last().map_or(1, |last| last.number + 1), evidence }
        }
        GateStep::Verify { number, token } => {
            active_hypothesis(child, number).map(|_| VerificationRequested { number, token })?
        }
        GateStep::Commit { number, token, change } => {
            let invalid =
                |why: &str| Err(Refusal::conflict(format!("hypothesis {number} {why}"), "call schema_verify"));
            match active_hypothesis(child, number)?.standing {
                Standing::Certified { token: issued, .. } if issued != token => {
                    return invalid("has another certificate");
                }
                Standing::Certified { at, .. } if at.plus(CERTIFICATE_LIFE_MS) <= now => {
                    return invalid("has a certificate that has expired");
                }
                Standing::Certified { .. } => CommitRequested { number, change },
                _ => return invalid("has no certificate"),
            }
        }
        GateStep::Abort { number } => active_hypothesis(child, number).map(|_| HypothesisAborted { number })?,
    };
    Ok(within(child.handle, [event]))
}

fn active_hypothesis(child: &Child, number: u32) -> Result<&Hypothesis, Refusal> {
    let hypothesis = child.workspace.hypothesis(number);
    let why = match hypothesis.map(|hypothesis| (hypothesis, &hypothesis.standing)) {
        Some((hypothesis, Standing::Open | Standing::Refuted(_) | Standing::Certified { .. })) => {
            return Ok(hypothesis);
        }
        Some((_, Standing::Aborted)) => "was aborted",
        Some(_) => "has used up its certificate",
        None => "does not exist",
    };
    Err(Refusal::conflict(format!("hypothesis {number} {why}"), "state a new one with schema_hypothesize"))
}
