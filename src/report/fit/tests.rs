//! Seeded batches of awkward children, checked against what they really said.

use std::collections::HashMap;
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::events::{self, Body, ChildEvent, Ending, Event, Handle, Hash, Keeping, RunId, Said, Text};
use crate::journal::BodyFault;
use crate::projections::View;
use crate::testing;

const NOW: Timestamp = Timestamp(1_800_000_000_000);
/// Between them, every width in UTF-8 and in a JSON string.
const ALPHABETS: [&str; 5] = ["plain words ", "é漢😀", "\"\\\n", "\0\x1b", "a😀\"\x01\u{2028}"];

struct Batch {
    rng: Rng,
    bodies: HashMap<Hash, Arc<str>>,
    report_dir: String,
    view: View,
    /// Each child's whole report.
    said: Vec<String>,
}

impl Contents for Batch {
    fn body(&self, body: &Body) -> Result<Arc<str>, BodyFault> {
        self.bodies.get(&body.hash).cloned().ok_or(BodyFault::Missing)
    }

    fn report_file(&self, run: RunId, _: &[Body]) -> Option<String> {
        Some(format!("{}/{run}", self.report_dir))
    }
}

impl Batch {
    fn new(seed: u64) -> Self {
        let rng = Rng::with_seed(seed);
        let mut batch =
            Self { rng, bodies: HashMap::new(), report_dir: String::new(), view: View::default(), said: Vec::new() };
        batch.report_dir = batch.path();
        let count = if seed % 20 == 19 { 60 } else { batch.rng.choice([1, 1, 1, 2, 2, 3, 5, 12]).unwrap() };
        for number in 1..=count {
            for event in batch.history(70_000 / count as usize) {
                batch.view.apply(NOW, &Event::Child(Handle(number), event));
            }
        }
        batch
    }

    /// As often tiny as huge.
    fn words(&mut self, most: usize) -> String {
        let alphabet = self.rng.choice(ALPHABETS).unwrap();
        let bytes = self.rng.usize(..=most) >> self.rng.choice([0, 0, 3, 7]).unwrap();
        format!("x{}", text::prefix(&alphabet.repeat(bytes / alphabet.len() + 1), bytes))
    }

    fn path(&mut self) -> String {
        format!("/{}", "dir é/".repeat(self.rng.choice([1, 5, 12, 570]).unwrap()))
    }

    fn keep(&mut self, content: &str) -> Body {
        let hash = Hash::of(&self.bodies.len().to_le_bytes());
        self.bodies.insert(hash, content.into());
        Body { hash, bytes: content.len() as u64, keeping: Keeping::OnDisk }
    }

    fn some_body(&mut self, most: usize) -> Body {
        let words = self.words(most);
        self.keep(&words)
    }

    fn history(&mut self, most_bytes: usize) -> Vec<ChildEvent> {
        let id = uuid::Uuid::from_u128(self.rng.u128(..));
        let request = events::RequestId(id);
        let tools = Text::Inline("mcp__server__tool\n".repeat(self.rng.usize(..=64)));
        let launch = Box::new(events::Launch {
            cwd: Text::Inline(self.path()),
            spec: events::StoredSpec::Format1 { tools, spawn: None, notes: None },
            model: Text::Inline(format!("provider/{}", self.words(100))),
            effort: None,
            conversation: events::Conversation::New { file: Text::Inline(format!("{}{id}.jsonl", self.path())) },
            detach: self.rng.bool(),
            ..testing::plain_launch(self.some_body(12_000))
        });
        let activity = events::Activity { tool: Some(self.words(127)), active_tools: 1, ..Default::default() };
        let mut history = vec![
            ChildEvent::Admitted { run: RunId(id), request, client: events::ClientId(id), launch },
            ChildEvent::TaskSubmitted,
            ChildEvent::ActivityObserved { activity, seen_at: NOW },
            ChildEvent::StderrKept(self.some_body(most_bytes.min(50 * 1024))),
        ];
        let answers: Vec<_> = (0..self.rng.u8(..4)).map(|_| self.words(most_bytes)).collect();
        for answer in &answers {
            let text = Some(Said { body: self.keep(answer), original_bytes: answer.len() as u64 });
            let usage = events::Usage { input: self.rng.u64(..1 << 40), ..Default::default() };
            history.push(ChildEvent::RequestFinished {
                usage,
                text,
                stop: events::StopReason::Stop,
                error: None,
                tool_calls: 0,
            });
        }
        self.said.push(answers.join(SEPARATOR));
        for number in 1..=self.rng.choice([0, 0, 1, 40]).unwrap() {
            history.push(ChildEvent::SteerRequested {
                number,
                request,
                message: testing::steering(self.some_body(300)),
            });
        }
        for _ in 0..self.rng.choice([0, 0, 1, 16]).unwrap() {
            history.push(ChildEvent::Noted(events::Note::DialogCancelled { title: Text::Inline(self.words(199)) }));
        }
        let endings = [Ending::Completed, Ending::Completed, Ending::Broke(Text::Spilled(self.some_body(16_000)))];
        if self.rng.u8(..5) > 0 {
            let named = vec![events::Leftover { pid: i32::MAX, name: self.words(31) }; self.rng.usize(..2) * 16];
            let leftovers = events::Leftovers { count: named.len() as u32, named };
            history.push(ChildEvent::ExecutionEnded(self.rng.choice(endings).unwrap()));
            history.push(ChildEvent::CleanupConfirmed { proof: events::Proof::Receipt, leftovers });
        }
        history
    }
}

#[test]
fn any_batch_fits_and_says_what_it_left_out() {
    for seed in 0..std::env::var("BATCHES").map_or(40, |count| count.parse().unwrap()) {
        let batch = &Batch::new(seed);
        let children: &Vec<_> = &batch.view.handles.all().map(|child| Facts::of(&batch.view, child)).collect();
        let is_roomy = seed % 7 != 0;
        let rendered = render(children, batch, if is_roomy { usize::MAX } else { 160 }, NOW);
        let details = serde_json::to_string(&rendered.reports).unwrap();
        let room = MAX_RESULT_BYTES - ENVELOPE_BYTES;
        assert!(rendered.text.len() <= room && details.len() <= room, "seed {seed}: too large");
        assert!(rendered.reports.len() >= children.len().min(6), "seed {seed}: {} fit", rendered.reports.len());
        for ((report, facts), said) in rendered.reports.iter().zip(children).zip(&batch.said) {
            let place = format!("seed {seed}, {}", facts.child.handle);
            assert_eq!(report.handle, facts.child.handle.to_string(), "{place}");
            metadata_is_whole_or_listed_as_omitted(&place, report, facts, batch);
            truncation_is_truthful(&place, report, said, batch);
            let shown = [Some(&report.output), report.report_file.as_ref()];
            assert!(shown.into_iter().flatten().all(|it| rendered.text.contains(it)), "{place}: the text differs");
        }
        if let ([report], [said]) = (&rendered.reports[..], &batch.said[..]) {
            assert!(report.session_file.is_some(), "seed {seed}: a child asked for alone always has its session");
            assert!(!is_roomy || report.output == *said || escaped_len(&report.output) > 20_000, "seed {seed}");
        }
    }
}

fn metadata_is_whole_or_listed_as_omitted(place: &str, report: &ChildReport, facts: &Facts, batch: &Batch) {
    let launch = &facts.child.launch;
    let events::StoredSpec::Format1 { tools: granted, .. } = &launch.spec else { unreachable!("made so above") };
    let omitted = report.omitted_fields.clone().unwrap_or_default();
    let tools = report.tools.as_ref().map(|tools| tools.iter().map(|tool| format!("{tool}\n")).collect());
    for (field, shown, whole) in [
        (OmittedField::Prompt, &report.prompt, &Text::Spilled(launch.prompt)),
        (OmittedField::Cwd, &report.cwd, &launch.cwd),
        (OmittedField::Tools, &tools, granted),
        (OmittedField::SessionFile, &report.session_file, launch.conversation.file().unwrap()),
    ] {
        assert_eq!(*shown, Some(batch.text(whole)).filter(|_| !omitted.contains(&field)), "{place}: {field:?}");
    }
    let lacks_steering = report.steering.is_empty() && !facts.child.mailbox.steers.is_empty();
    assert_eq!(omitted.contains(&OmittedField::Steering), lacks_steering, "{place}");
    assert_eq!(
        omitted.contains(&OmittedField::Notes),
        report.notes.is_none() && !facts.child.notes.is_empty(),
        "{place}"
    );
}

fn truncation_is_truthful(place: &str, report: &ChildReport, said: &str, batch: &Batch) {
    assert!(said.starts_with(&report.output), "{place}: the output is no prefix");
    let (original_bytes, retained_bytes) = (said.len() as u64, report.output.len() as u64);
    let truncated = report.output != said;
    assert_eq!(report.output_truncation, Truncation { truncated, original_bytes, retained_bytes }, "{place}");
    let whole = format!("{}/{}", batch.report_dir, report.id);
    assert_eq!(report.report_file, (truncated && report.state.status == Status::Terminal).then_some(whole), "{place}");
}
