//! What a lead may ask for. This depends only on its grant, so these examples need no history.

use std::path::Path;

use super::*;
use crate::rules::{Delegation, LeadGrant};

fn grant(depth: u32) -> LeadGrant<'static> {
    LeadGrant { roles: vec!["scout"], depth, max_depth: 2, dir: Path::new("/project") }
}

fn verdict(checked: Result<(), Refusal>) -> impl Question {
    move |_: &mut View| decision(checked.map(|()| Vec::new()))
}

#[test]
fn a_lead_launches_only_its_own_roles_and_only_above_the_deepest_level() {
    check([], verdict(grant(1).check_role(Some("scout"))), &[]);
    check([], verdict(grant(1).check_role(Some("worker"))), &["refused: Denied"]);
    check([], verdict(grant(1).check_role(None)), &["refused: Denied"]);
    check([], verdict(grant(2).check_role(Some("scout"))), &["refused: Denied"]);
}

#[test]
fn a_lead_cannot_pass_on_more_than_it_has() {
    let dir = Path::new("/project/src");
    let plain = Delegation { other_model: None, dir, trusts_project: false, detaches: false, resumes_file: false };
    check([], verdict(grant(1).check(&plain)), &[]);
    for more in [
        Delegation { other_model: Some("far/large"), ..plain },
        Delegation { dir: Path::new("/elsewhere"), ..plain },
        Delegation { trusts_project: true, ..plain },
        Delegation { detaches: true, ..plain },
        Delegation { resumes_file: true, ..plain },
    ] {
        check([], verdict(grant(1).check(&more)), &["refused: Denied"]);
    }
}
