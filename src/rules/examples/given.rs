//! The pieces from which the examples build their histories and inputs. A number such as 1 stands for the child `sa-1`.

use uuid::Uuid;

use crate::events::ChildEvent::*;
use crate::events::*;
use crate::rules::{Admission, Input, Observation, Placement};

pub const PARENT: ClientId = ClientId(Uuid::from_u128(0xa));
pub const OTHER_PI: ClientId = ClientId(Uuid::from_u128(0xb));
pub const REQUEST: RequestId = RequestId(Uuid::from_u128(0xc));

/// Two children may run, one more may wait, and a mailbox holds one message.
pub fn limits() -> Limits {
    Limits { max_running: 2, max_queued: 1, mailbox_capacity: 1, ..Limits::default() }
}

pub fn session() -> Vec<Event> {
    [connected(PARENT), vec![Event::LimitsSet(limits())]].concat()
}

pub fn connected(client: ClientId) -> Vec<Event> {
    vec![Event::ClientConnected { client, process: None, handle_floor: Handle(0) }]
}

pub fn run(child: u64) -> RunId {
    RunId(Uuid::from_u64_pair(1, child))
}

/// Returns the id of the request that launched the child.
pub fn launch_of(child: u64) -> RequestId {
    RequestId(Uuid::from_u64_pair(2, child))
}

pub fn process() -> ProcessId {
    ProcessId { machine: String::new(), boot: String::new(), namespace: String::new(), pid: 1, started: 0 }
}

pub fn text(content: &str) -> Text {
    Text::Inline(content.into())
}

pub fn body() -> Body {
    Body { hash: Hash::default(), bytes: 1, keeping: Keeping::OnDisk }
}

pub fn task() -> Launch {
    Launch { prompt: body(), model: text("near/small"), startup_timeout_ms: 30_000, ..Launch::default() }
}

pub fn led_by(lead: u64) -> Launch {
    Launch { owner: Owner::Lead(Handle(lead)), ..task() }
}

pub fn then<const N: usize>(child: u64, events: [ChildEvent; N]) -> Vec<Event> {
    events.map(|event| Event::Child(Handle(child), event)).into()
}

pub fn queued(child: u64, launch: Launch) -> Vec<Event> {
    then(child, [Admitted { run: run(child), request: launch_of(child), client: PARENT, launch: Box::new(launch) }])
}

/// The child's Pi is running, and has not passed its checks yet.
pub fn starting(child: u64, launch: Launch) -> Vec<Event> {
    let start = then(child, [LaunchStarted, SupervisorStarted(process()), ProcessSpawned(process())]);
    [queued(child, launch), start].concat()
}

pub fn working(child: u64, launch: Launch) -> Vec<Event> {
    [starting(child, launch), then(child, [TaskSubmitted, TaskAccepted])].concat()
}

/// The child has ended in this way, and its processes are proven gone.
pub fn ended(child: u64, ending: Ending) -> Vec<Event> {
    then(child, [ExecutionEnded(ending), cleaned_up(), LockReleased])
}

pub fn completed(child: u64, launch: Launch) -> Vec<Event> {
    [working(child, launch), replied(child, StopReason::Stop), ended(child, Ending::Completed)].concat()
}

pub fn cleaned_up() -> ChildEvent {
    CleanupConfirmed { proof: Proof::Receipt, leftovers: Leftovers::default() }
}

/// The child's model has sent one reply, which cost a dollar. A reply that stops for tools makes two calls.
pub fn replied(child: u64, stop: StopReason) -> Vec<Event> {
    let usage = Usage { input: 1, total_tokens: 1, cost: Cost { total: 1.0, ..Cost::default() }, ..Usage::default() };
    let (text, tool_calls) =
        (Some(Said { body: body(), original_bytes: 1 }), 2 * u32::from(stop == StopReason::ToolUse));
    then(child, [RequestFinished { usage, text, stop, error: None, tool_calls }])
}

pub fn admission<const N: usize>(tasks: [Launch; N]) -> Admission {
    Admission {
        request: REQUEST,
        client: PARENT,
        placements: vec![Placement::default(); N],
        tasks: (100..).map(run).zip(tasks).collect(),
        limits: limits(),
        budget: Budget::default(),
        rejects_duplicates: false,
    }
}

pub fn launch<const N: usize>(tasks: [Launch; N]) -> Input {
    admit(admission(tasks))
}

pub fn admit(admission: Admission) -> Input {
    Input::Launch(Box::new(admission))
}

/// The executor reports a fact about the child.
pub fn saw(child: u64, fact: ChildEvent) -> Input {
    Input::Observed(Handle(child), Observation::Saw(fact))
}

pub fn stop(child: u64) -> Input {
    Input::Stop(vec![Handle(child)], Cause::Stop)
}

pub fn new_daemon() -> Input {
    Input::Recover { process: process(), gone: Vec::new() }
}
