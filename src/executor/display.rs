//! Holds what children show and ask as they work. This is for display only: it bypasses the journal, and a child never
//! waits for a viewer to read it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{mpsc, watch};
use uuid::Uuid;

use super::pi::Transcript;
use crate::events::Handle;
pub use crate::protocol::viewing::{Dialog, DialogAnswer, DialogKind};

/// This many ended conversations stay in memory, so that one does not vanish while it is watched. Older ones are read
/// from their files.
const KEPT_AFTER_ENDING: usize = 4;

/// Receives a dialog's answer, or `None` once no terminal is left to give one.
pub(super) type Asker = mpsc::UnboundedSender<(Uuid, Option<DialogAnswer>)>;

#[derive(Clone, Default)]
pub struct Display {
    state: Arc<Mutex<State>>,
    changes: watch::Sender<()>,
}

#[derive(Default)]
struct State {
    transcripts: BTreeMap<Handle, Transcript>,
    ended: VecDeque<Handle>,
    dialogs: Vec<(Dialog, Asker)>,
    terminals: usize,
}

/// Stands for an attached terminal. While one exists, there is a user who can answer a dialog.
pub struct Terminal(Display);

/// Puts one child's conversation on display, until it is dropped.
pub(super) struct Feed {
    display: Display,
    handle: Handle,
    transcript: Transcript,
}

impl Display {
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn transcript(&self, handle: Handle) -> Option<Transcript> {
        self.state().transcripts.get(&handle).cloned()
    }

    /// Returns the open dialogs, oldest first.
    pub fn dialogs(&self) -> Vec<Dialog> {
        self.state().dialogs.iter().map(|(dialog, _)| dialog.clone()).collect()
    }

    pub fn attend(&self) -> Terminal {
        self.state().terminals += 1;
        Terminal(self.clone())
    }

    /// If two terminals answer, the first answer counts.
    pub fn answer(&self, id: Uuid, answer: DialogAnswer) {
        if let Some(asker) = self.withdraw(id) {
            asker.send((id, Some(answer))).ok();
        }
    }

    pub(super) fn ask(&self, dialog: Dialog, asker: Asker) {
        let mut state = self.state();
        if state.terminals == 0 {
            return drop(asker.send((dialog.id, None)));
        }
        state.dialogs.push((dialog, asker));
        self.changes.send_replace(());
    }

    pub(super) fn withdraw(&self, id: Uuid) -> Option<Asker> {
        let (_, asker) = self.state().dialogs.extract_if(.., |(dialog, _)| dialog.id == id).next()?;
        self.changes.send_replace(());
        Some(asker)
    }

    pub(super) fn feed(&self, handle: Handle) -> Feed {
        let transcript = Transcript::default();
        self.state().transcripts.insert(handle, transcript.clone());
        Feed { display: self.clone(), handle, transcript }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.terminals -= 1;
        if state.terminals == 0 {
            state.dialogs.drain(..).for_each(|(dialog, asker)| drop(asker.send((dialog.id, None))));
        }
    }
}

impl Feed {
    /// Takes one line of the child's stdout.
    pub fn show(&self, line: &str) {
        if self.transcript.follow(line) {
            self.display.changes.send_replace(());
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.transcript.finish();
        let mut state = self.display.state();
        state.ended.push_back(self.handle);
        if state.ended.len() > KEPT_AFTER_ENDING
            && let Some(oldest) = state.ended.pop_front()
        {
            state.transcripts.remove(&oldest);
        }
        self.display.changes.send_replace(());
    }
}
