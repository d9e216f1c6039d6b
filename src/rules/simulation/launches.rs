//! Launches by the session and by leads, and the settings that they are made under.

use super::actions::{arrive, request_once, some_child};
use super::world::{World, body, longest_text};
use crate::events::*;
use crate::projections::Child;
use crate::rules::{Admission, Input, LeadGrant};
use crate::testing;

pub const MAX_DEPTH: u32 = 4;

pub fn launch(world: &mut World) {
    let Some(owner) = world.some_client() else { return arrive(world) };
    admit(world, owner, None);
}

pub fn delegate(world: &mut World) {
    let Some(lead) = world.some_speaker().and_then(|handle| world.view.handles.get(handle).cloned()) else { return };
    let grant = LeadGrant { roles: vec!["scout"], depth: lead.launch.depth, max_depth: MAX_DEPTH, dir: "/".as_ref() };
    if grant.check_role(Some("scout")).is_ok() {
        admit(world, lead.client, Some(&lead));
    }
}

fn admit(world: &mut World, client: ClientId, lead: Option<&Child>) {
    let count = if world.one_in(4) { world.rng.usize(2..4) } else { 1 };
    let tasks: Vec<_> = (0..count).map(|_| task(world, lead)).collect();
    let placements = tasks.iter().map(|(run, _)| super::workspaces::placement(world, *run, lead)).collect();
    let (request, rejects_duplicates) = (RequestId(world.uuid()), world.one_in(6));
    let (limits, budget) = (world.limits.clone(), world.budget);
    let mut admission = Admission { request, client, tasks, placements, limits, budget, rejects_duplicates };
    super::spares::offer(world, &mut admission);
    if !request_once(world, Input::Launch(Box::new(admission))) {
        return;
    }
    let handles = &world.view.handles;
    let admitted = handles.launched_by(request).unwrap().iter().filter_map(|handle| handles.get(*handle));
    for child in admitted.filter(|child| rejects_duplicates && child.launch.follows().is_none()) {
        let is_twin = |it: &Child| it.handle < child.handle && it.launch.fingerprint == child.launch.fingerprint;
        assert!(!handles.all().any(|it| it.ended.is_none() && is_twin(it)), "{} is a duplicate", child.handle);
    }
}

/// Makes a task whose every text is as long as it can be, to test the limit on an event's size.
fn task(world: &mut World, lead: Option<&Child>) -> (RunId, Launch) {
    let (run, from) = (RunId(world.uuid()), some_child(world));
    let earlier = from.and_then(|handle| world.view.handles.get(handle)?.launch.conversation.file().cloned());
    let (rng, file) = (&mut world.rng, longest_text(&run.to_string()));
    let (conversation, origin) = match (rng.u8(..10), from, earlier) {
        (0 | 1, ..) => (Conversation::Unsaved, Origin::Fresh),
        (2 | 3, _, Some(file)) => (Conversation::Resumed { file }, Origin::Session(from.filter(|_| rng.bool()))),
        (4, Some(from), _) => (Conversation::New { file }, Origin::Summary(from)),
        _ => (Conversation::New { file }, Origin::Fresh),
    };
    let model = |rng: &mut fastrand::Rng| longest_text(rng.choice(["near/small", "near/large", "far/small"]).unwrap());
    let choice = |rng: &mut fastrand::Rng| Some(ModelChoice { id: model(rng), effort: Some(Effort::Low) });
    let some = |rng: &mut fastrand::Rng| (rng.u8(..3) == 0).then(|| rng.u32(1..4));
    let launch = Launch {
        origin,
        conversation,
        title: "t".repeat(100),
        description: Some("d".repeat(80)),
        role: Some("r".repeat(100)),
        cwd: longest_text("/project"),
        model: model(rng),
        spec: StoredSpec::Body(body(rng)),
        background: Some(body(rng)),
        result_schema: some(rng).map(|_| body(rng)),
        limits: TaskLimits {
            requests: some(rng),
            tool_calls: some(rng),
            cost_usd: rng.bool().then(|| rng.u32(1..4).into()),
        },
        policy: Policy {
            retries: rng.u32(..2),
            fallback: choice(rng),
            prewalk: choice(rng),
            reminder_interval_ms: Some(rng.u64(1..5000)),
        },
        fallback_models: choice(rng).filter(|_| rng.bool()).into_iter().collect(),
        owner: lead.map_or(Owner::Client, |lead| Owner::Lead(lead.handle)),
        depth: lead.map_or(1, |lead| lead.launch.depth + 1),
        messaging: rng.u8(..6) > 0,
        fingerprint: Hash([rng.u8(..8); 32]),
        wake: rng.bool(),
        detach: lead.map_or(rng.u8(..3) == 0, |lead| lead.launch.detach),
        startup_timeout_ms: rng.u64(1..30_000),
        execution_timeout_ms: rng.bool().then(|| rng.u64(1..20_000)),
        ..testing::plain_launch(body(rng))
    };
    (run, launch)
}

pub fn change_settings(world: &mut World) {
    let rng = &mut world.rng;
    world.limits = Limits {
        max_running: rng.u32(1..8),
        max_queued: rng.u32(..4),
        max_running_per_provider: rng.bool().then(|| rng.u32(1..4)),
        mailbox_capacity: rng.u32(1..6),
        ..Limits::default()
    };
    let tokens =
        TokenBudget { limit: rng.u64(2..8) * 2000, sampling_weight: 3.0, prefill_weight: 0.5, reminder_at: 3000 };
    // Often a cap stays as it was while the other changes.
    match rng.u8(..6) {
        0 => world.budget.tokens = Some(tokens),
        1 => world.budget.cost_usd = Some(rng.u32(1..6).into()),
        2 | 3 => world.budget = Budget::default(),
        _ => {}
    }
}
