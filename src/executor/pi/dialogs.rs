//! The dialogs that one child has open. Each ends in the user's answer or a cancellation, never in a default.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
use uuid::Uuid;

use crate::events::Handle;
use crate::executor::display::{Asker, Dialog, DialogAnswer, DialogKind, Display};
use crate::{clock, text};

const PATIENCE: Duration = Duration::from_secs(120);
const MAX_OPEN: usize = 16;
/// A larger dialog is cancelled rather than cut, since nobody should approve what they could not read.
const MAX_BYTES: usize = 256 * 1024;

/// A dialog as Pi sends it.
#[derive(Debug, PartialEq)]
pub struct Question {
    pub id: String,
    pub kind: DialogKind,
    pub title: String,
    pub message: String,
    pub options: Vec<String>,
    pub text: String,
    pub timeout_ms: Option<f64>,
}

pub struct Closed {
    /// The response to write to the child's stdin.
    pub response: Value,
    /// The dialog's title, if nobody answered it.
    pub missed: Option<String>,
}

struct Open {
    id: Uuid,
    question: Question,
    expires: Instant,
}

pub struct Dialogs {
    display: Display,
    open: Vec<Open>,
    asker: Asker,
    answers: mpsc::UnboundedReceiver<(Uuid, Option<DialogAnswer>)>,
}

impl Question {
    pub fn close(self, answer: Option<DialogAnswer>) -> Closed {
        let missed = answer.is_none().then(|| text::one_line(&self.title, 200));
        let (key, value) = match (self.kind, answer) {
            (DialogKind::Confirm, Some(DialogAnswer::Confirmed { yes })) => ("confirmed", json!(yes)),
            (DialogKind::Select, Some(DialogAnswer::Chosen { index })) if index < self.options.len() => {
                ("value", json!(self.options[index]))
            }
            (DialogKind::Input | DialogKind::Editor, Some(DialogAnswer::Text { text })) => ("value", json!(text)),
            _ => ("cancelled", json!(true)),
        };
        Closed { response: json!({ "type": "extension_ui_response", "id": self.id, key: value }), missed }
    }

    /// Returns how long the dialog stays open. Once the child's own timeout has passed, it goes on without an answer.
    fn patience(&self) -> Duration {
        let own = self.timeout_ms.filter(|ms| *ms > 0.0).map(|ms| Duration::from_millis(ms as u64));
        own.map_or(PATIENCE, |own| own.min(PATIENCE))
    }

    fn bytes(&self) -> usize {
        [&self.title, &self.message, &self.text].into_iter().chain(&self.options).map(|part| part.len() + 1).sum()
    }
}

impl Dialogs {
    pub fn new(display: Display) -> Self {
        let (asker, answers) = mpsc::unbounded_channel();
        Self { display, open: Vec::new(), asker, answers }
    }

    /// Shows the dialog, or returns it closed if it cannot be shown.
    pub fn open(&mut self, handle: Handle, question: Question) -> Option<Closed> {
        if self.open.len() >= MAX_OPEN || question.bytes() > MAX_BYTES {
            return Some(question.close(None));
        }
        let (id, patience) = (Uuid::new_v4(), question.patience());
        let dialog = Dialog {
            id,
            handle: handle.to_string(),
            kind: question.kind,
            title: question.title.clone(),
            message: question.message.clone(),
            options: question.options.clone(),
            text: question.text.clone(),
            expires_at: clock::now().plus(patience.as_millis() as u64).0,
        };
        self.display.ask(dialog, self.asker.clone());
        self.open.push(Open { id, question, expires: Instant::now() + patience });
        None
    }

    /// Waits for the next dialog to be answered or to expire, and returns `None` if none is open. It is safe to cancel.
    pub async fn next_closed(&mut self) -> Option<Closed> {
        loop {
            let soonest = self.open.iter().min_by_key(|open| open.expires)?;
            let (id, answer) = tokio::select! {
                biased;
                answered = self.answers.recv() => answered?,
                () = sleep_until(soonest.expires) => (soonest.id, None),
            };
            self.display.withdraw(id);
            if let Some(open) = self.open.extract_if(.., |open| open.id == id).next() {
                return Some(open.question.close(answer));
            }
        }
    }

    pub fn abandon(&mut self) -> Vec<Closed> {
        let close = |open: Open| {
            self.display.withdraw(open.id);
            open.question.close(None)
        };
        self.open.drain(..).map(close).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn question(kind: DialogKind, timeout_ms: Option<f64>) -> Question {
        let (title, options) = ("Sure?".to_owned(), vec!["Allow".to_owned()]);
        Question { id: "7".into(), kind, title, message: String::new(), options, text: String::new(), timeout_ms }
    }

    #[test]
    fn a_dialog_waits_two_minutes_or_as_long_as_its_child_does() {
        let seconds = |timeout_ms| question(DialogKind::Confirm, timeout_ms).patience().as_secs();
        assert_eq!([None, Some(0.0), Some(-1.0), Some(5e3), Some(1e300)].map(seconds), [120, 120, 120, 5, 120]);
    }

    #[test]
    fn an_answer_that_does_not_fit_its_question_cancels_it() {
        for (kind, answer) in [
            (DialogKind::Confirm, DialogAnswer::Text { text: "yes".into() }),
            (DialogKind::Select, DialogAnswer::Chosen { index: 1 }),
            (DialogKind::Select, DialogAnswer::Confirmed { yes: true }),
        ] {
            let expected = json!({ "type": "extension_ui_response", "id": "7", "cancelled": true });
            assert_eq!(question(kind, None).close(Some(answer)).response, expected);
        }
    }

    #[tokio::test]
    async fn a_dialog_is_cancelled_when_the_last_terminal_leaves() {
        let display = Display::default();
        let (first, second, mut dialogs) = (display.attend(), display.attend(), Dialogs::new(display.clone()));
        assert!(dialogs.open(Handle(1), question(DialogKind::Confirm, None)).is_none());
        drop(first);
        assert_eq!(display.dialogs().len(), 1);
        drop(second);
        assert_eq!(display.dialogs(), []);
        assert_eq!(dialogs.next_closed().await.and_then(|closed| closed.missed).as_deref(), Some("Sure?"));
    }
}
