//! The `verify` command checks a journal's chain, anchor and bodies.

use serde::Serialize;

use super::output::{BAD, DIM, GOOD, Output, WARNING};
use super::{Done, Verdict, source};
use crate::audit::Examined;
use crate::events::Seq;
use crate::journal::{Bodies, Damage, Layout};
use crate::report::phrases;
use crate::text;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Verified {
    ok: bool,
    journal: String,
    /// The number of the last intact record.
    seq: Seq,
    hash: String,
    bodies: usize,
    first_bad_record: Option<Seq>,
    problems: Vec<Problem>,
    /// What was lost to earlier damage. The loss has been recorded, so the journal counts as whole again.
    recorded_losses: Vec<String>,
}

#[derive(Serialize)]
struct Problem {
    kind: &'static str,
    seq: Option<Seq>,
    message: String,
}

pub fn run(layout: &Layout, out: &Output) -> Done {
    let history = source::scan(layout, Examined::default)?;
    let of_store =
        |damage: &Damage| Problem { kind: damage.into(), seq: damage.first_bad_record(), message: damage.to_string() };
    let bad_bodies = history.fold.bad_bodies(&Bodies::new(layout));
    let of_bodies =
        bad_bodies.iter().map(|body| Problem { kind: "body_lost", seq: Some(body.seq), message: body.to_string() });
    let problems: Vec<_> = history.damage.iter().map(of_store).chain(of_bodies).collect();
    let losses = &history.fold.view.losses;
    let lost_bodies = losses.bodies.iter().map(|hash| format!("the body {hash} is lost"));
    let verified = Verified {
        ok: problems.is_empty(),
        journal: layout.dir().display().to_string(),
        seq: history.head.seq,
        hash: history.head.hash.to_string(),
        bodies: history.fold.cited.len(),
        first_bad_record: problems.iter().filter_map(|problem| problem.seq).min(),
        problems,
        recorded_losses: losses.rebuilds.iter().map(phrases::rebuild).chain(lost_bodies).collect(),
    };
    if out.is_json {
        out.json(&verified);
    } else {
        print(&verified, layout, out);
    }
    Ok(if verified.ok { Verdict::Fine } else { Verdict::Findings })
}

fn print(verified: &Verified, layout: &Layout, out: &Output) {
    out.text(DIM, &verified.journal);
    verified.recorded_losses.iter().for_each(|loss| out.text(WARNING, format!("Earlier, {loss}.")));
    if verified.ok {
        let (records, bodies) = (text::count(verified.seq, "record"), text::count(verified.bodies, "stored text"));
        return out.text(GOOD, format!("Intact: {records}, the head anchor and {bodies}."));
    }
    verified.problems.iter().for_each(|problem| out.text(BAD, format!("Damaged: {}.", problem.message)));
    verified.first_bad_record.iter().for_each(|seq| out.text(BAD, format!("The first bad record is {seq}.")));
    out.text(DIM, format!("hint: {} saves what is intact, and keeps the original", super::locate::repair_of(layout)));
}
