//! Writes to standard output. It uses colour only on a terminal, makes a child's text harmless, and ignores a closed
//! pipe.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use crate::report::Outcome;
use crate::report::event_line::Tone;
use crate::rules::Refusal;
use crate::text;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const NAME: Style = AnsiColor::Magenta.on_default().bold();
pub const TIME: Style = AnsiColor::Cyan.on_default();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub fn tone_style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => PLAIN,
        Tone::Strong => BOLD,
        Tone::Faint => DIM,
        Tone::Talk => TIME,
        Tone::Good => GOOD,
        Tone::Warning => WARNING,
        Tone::Bad => BAD,
    }
}

pub fn outcome_style(outcome: Option<Outcome>) -> Style {
    match outcome {
        None => TIME,
        Some(Outcome::Completed) => GOOD,
        Some(Outcome::Incomplete | Outcome::Cancelled) => WARNING,
        Some(Outcome::Failed | Outcome::TimedOut) => BAD,
    }
}

/// A run of text in one style. All terminal output goes through spans, so none of it is unfiltered.
#[derive(Clone)]
pub struct Span {
    pub style: Style,
    pub text: String,
}

pub fn span(style: Style, text: impl Display) -> Span {
    Span { style, text: text::printable(&text.to_string()) }
}

pub struct Output {
    pub is_json: bool,
    /// The terminal's width, or `None` if the output is not a terminal.
    pub width: Option<usize>,
    is_coloured: bool,
    stream: RefCell<BufWriter<io::Stdout>>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self {
            is_json,
            width: terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into()),
            is_coloured: AutoStream::choice(&io::stdout()) != ColorChoice::Never,
            stream: RefCell::new(BufWriter::new(io::stdout())),
        }
    }

    pub fn line(&self, spans: impl IntoIterator<Item = Span>) {
        self.write(|stream| {
            for Span { style, text } in spans {
                let style = if self.is_coloured { style } else { PLAIN };
                write!(stream, "{style}{text}{style:#}")?;
            }
            writeln!(stream)
        });
    }

    pub fn text(&self, style: Style, text: impl Display) {
        self.line([span(style, text)]);
    }

    /// Prints text that another program may want byte for byte, such as a patch. Only a terminal gets it filtered.
    pub fn verbatim(&self, text: impl AsRef<[u8]>) {
        let filtered = io::stdout().is_terminal().then(|| text::printable(&String::from_utf8_lossy(text.as_ref())));
        let bytes = filtered.as_ref().map_or(text.as_ref(), String::as_bytes);
        self.write(|stream| stream.write_all(bytes));
        if bytes.last().is_some_and(|last| *last != b'\n') {
            self.blank();
        }
    }

    pub fn blank(&self) {
        self.line([]);
    }

    /// Prints the value as one line of JSON.
    pub fn json(&self, value: &impl Serialize) {
        self.write(|stream| {
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut *stream, Inert))?;
            writeln!(stream)
        });
    }

    pub fn flush(&self) {
        self.write(Write::flush);
    }

    fn write(&self, write: impl FnOnce(&mut BufWriter<io::Stdout>) -> io::Result<()>) {
        match write(&mut self.stream.borrow_mut()) {
            Ok(()) => {}
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(0),
            Err(error) => {
                complain("error", &Refusal::failed(format!("cannot write the output: {error}"), "check where it goes"));
                std::process::exit(2)
            }
        }
    }
}

/// Escapes C1 controls and direction marks, which JSON allows and a terminal would obey.
struct Inert;

impl serde_json::ser::Formatter for Inert {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        for piece in fragment.split_inclusive(text::is_obeyed) {
            match piece.char_indices().next_back().filter(|(_, last)| text::is_obeyed(*last)) {
                Some((at, last)) => write!(writer, "{}\\u{:04x}", &piece[..at], u32::from(last))?,
                None => writer.write_all(piece.as_bytes())?,
            }
        }
        Ok(())
    }
}

pub fn complain(level: &str, Refusal { fact, hint, .. }: &Refusal) {
    let (fact, hint, loud) = (text::printable(fact), text::printable(hint), BAD.bold());
    writeln!(anstream::stderr(), "{loud}{level}:{loud:#} {fact}\n{TIME}hint:{TIME:#} {hint}").ok();
}
