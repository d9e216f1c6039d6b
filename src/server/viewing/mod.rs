//! Serves the terminal's views. A viewer asks for each change when it has drawn the last, so nothing queues up
//! behind a slow one, and nothing here is on the way between a child and the journal.

mod child;
mod roster;
mod tasks;
mod workflow;

use std::time::Duration;

use crate::protocol::viewing::{Subject, ViewUpdate};
pub use tasks::Tasks;
use tokio::sync::mpsc;
use uuid::Uuid;

use super::diff::DiffSource;
use crate::engine::answers::Answer;
use crate::engine::mail::{Outgoing, Shared};
use crate::events::RequestId;
use crate::executor::Terminal;
use crate::projections::View;
use crate::protocol::{Reply, Request};
use crate::rules::Refusal;

/// The least time between two looks at one subject.
const PACE: Duration = Duration::from_millis(80);

/// One connection's subscriptions: the roster, the tasks, and one view of one child.
pub struct Viewer {
    shared: Shared,
    outgoing: mpsc::UnboundedSender<Outgoing>,
    roster: Option<Subscription>,
    tasks: Option<Subscription>,
    child: Option<Subscription>,
    terminal: Option<Terminal>,
}

/// Dropping it ends its task, which answers the open request.
struct Subscription {
    id: Uuid,
    latest: RequestId,
    requests: mpsc::UnboundedSender<RequestId>,
}

/// A subject, with what its viewer already has.
enum Source {
    Roster(roster::Roster),
    Tasks(Tasks),
    Thread(child::Thread),
    Details(Box<child::Details>),
    Journal(child::Journal),
    Diff(DiffSource),
    Workflow(workflow::Outline),
}

/// A change, and whether it replaces all that came before.
type Seen = Result<Option<(ViewUpdate, bool)>, Refusal>;

impl Viewer {
    pub fn new(shared: Shared, outgoing: mpsc::UnboundedSender<Outgoing>) -> Self {
        Self { shared, outgoing, roster: None, tasks: None, child: None, terminal: None }
    }

    /// Gives back a request that is for the loop.
    pub fn take(&mut self, id: RequestId, request: Request) -> Option<Request> {
        match request {
            Request::Look { subscription, subject } => self.look(id, subscription, subject),
            Request::Answer { dialog, answer } => {
                self.shared.display.answer(dialog, answer);
                reply(&self.outgoing, id, Reply::Done);
            }
            Request::Hello { has_terminal: Some(true), .. } => {
                self.terminal = Some(self.shared.display.attend());
                return Some(request);
            }
            Request::Cancel { call } => {
                self.roster.take_if(|it| it.latest == RequestId(call));
                self.tasks.take_if(|it| it.latest == RequestId(call));
                self.child.take_if(|it| it.latest == RequestId(call));
                return Some(request);
            }
            _ => return Some(request),
        }
        None
    }

    fn look(&mut self, request: RequestId, id: Uuid, subject: Subject) {
        let slot = match subject {
            Subject::Roster => &mut self.roster,
            Subject::Tasks => &mut self.tasks,
            _ => &mut self.child,
        };
        slot.take_if(|earlier| earlier.id != id);
        let subscription = slot.get_or_insert_with(|| {
            let (requests, queue) = mpsc::unbounded_channel();
            tokio::spawn(serve(Source::of(subject), queue, self.shared.clone(), self.outgoing.clone()));
            Subscription { id, latest: request, requests }
        });
        subscription.latest = request;
        subscription.requests.send(request).ok();
    }
}

fn reply(outgoing: &mpsc::UnboundedSender<Outgoing>, id: RequestId, reply: Reply) {
    outgoing.send(Outgoing::Answer(id, Answer::Ready(reply))).ok();
}

async fn serve(
    mut source: Source,
    mut requests: mpsc::UnboundedReceiver<RequestId>,
    shared: Shared,
    outgoing: mpsc::UnboundedSender<Outgoing>,
) {
    let (mut journal, mut display) = (shared.durable.clone(), shared.display.changes());
    let follows_display = matches!(source, Source::Roster(_) | Source::Thread(_) | Source::Diff(_));
    let mut open = None;
    loop {
        if let Some(id) = open {
            journal.mark_unchanged();
            display.mark_unchanged();
            let answer = match source.look(&shared).await {
                Ok(seen) => seen.map(|(update, is_whole)| Reply::Update { update, is_whole }),
                Err(refusal) => Some(refusal.into()),
            };
            if let Some(answer) = answer {
                reply(&outgoing, id, answer);
                open = None;
            }
            tokio::time::sleep(PACE).await;
        }
        tokio::select! {
            request = requests.recv() => {
                std::mem::replace(&mut open, request).into_iter().for_each(|id| reply(&outgoing, id, Reply::Done));
                if open.is_none() {
                    return;
                }
            }
            Ok(()) = journal.changed(), if open.is_some() => {}
            Ok(()) = display.changed(), if open.is_some() && follows_display => {}
        }
    }
}

impl Source {
    fn of(subject: Subject) -> Self {
        match subject {
            Subject::Roster => Self::Roster(roster::Roster::default()),
            Subject::Tasks => Self::Tasks(Tasks::default()),
            Subject::Thread { handle } => match handle.parse() {
                Ok(id) => Self::Workflow(workflow::Outline::new(id)),
                Err(_) => Self::Thread(child::Thread::new(handle)),
            },
            Subject::Details { handle } => Self::Details(Box::new(child::Details::new(handle))),
            Subject::Diff { handle } => Self::Diff(DiffSource::new(handle, None)),
            Subject::Journal { handle } => Self::Journal(child::Journal::new(handle)),
        }
    }

    async fn look(&mut self, shared: &Shared) -> Seen {
        match self {
            Self::Roster(roster) => roster.look(shared).await,
            Self::Tasks(tasks) => tasks.look(shared).await,
            Self::Thread(thread) => thread.look(shared).await,
            Self::Details(details) => details.look(shared).await,
            Self::Diff(diff) => diff.look(shared).await,
            Self::Workflow(outline) => outline.look(shared).await,
            Self::Journal(journal) => journal.look(shared).await,
        }
    }
}

/// Looks at the view, and returns once what it saw is durable.
async fn peek<T: Send + 'static>(shared: &Shared, look: impl FnOnce(&View) -> T + Send + 'static) -> T {
    let (seq, seen) = shared.peek(move |view| (view.seq, look(view))).await;
    if shared.durable.clone().wait_for(|durable| *durable >= seq).await.is_ok() {
        return seen;
    }
    // The loop has ended, and the process is about to.
    std::future::pending().await
}
