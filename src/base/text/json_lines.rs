//! JSON lines as JavaScript programs write them.

use std::io;

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

#[derive(Debug, PartialEq)]
pub enum Line {
    Text(String),
    /// Past the limit: read to its end and dropped.
    TooLong {
        bytes: u64,
    },
}

/// Splits on LF alone, since U+2028 and U+2029 occur raw inside strings.
pub struct LineReader<R> {
    source: BufReader<R>,
    limit: usize,
    line: Vec<u8>,
    length: u64,
    skipped_start: String,
}

impl<R: AsyncRead + Unpin> LineReader<R> {
    pub fn new(source: R, limit: usize) -> Self {
        Self {
            source: BufReader::with_capacity(32 * 1024, source),
            limit,
            line: Vec::new(),
            length: 0,
            skipped_start: String::new(),
        }
    }

    /// The next line, or `None` at the end. Safe to cancel: a partial line is kept.
    pub async fn next(&mut self) -> io::Result<Option<Line>> {
        loop {
            let chunk = self.source.fill_buf().await?;
            if chunk.is_empty() {
                return Ok((self.length > 0).then(|| self.finish()));
            }
            let end = memchr::memchr(b'\n', chunk);
            let taken = end.unwrap_or(chunk.len());
            self.length += taken as u64;
            if self.length <= self.limit as u64 {
                self.line.extend_from_slice(&chunk[..taken]);
            } else if self.length - taken as u64 <= self.limit as u64 {
                let start = std::mem::take(&mut self.line).into_iter().chain(chunk[..taken].iter().copied());
                self.skipped_start = String::from_utf8_lossy(&start.take(64).collect::<Vec<_>>()).into();
            }
            self.source.consume(taken + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(self.finish()));
            }
        }
    }

    /// The first bytes of the latest line that was too long.
    pub fn skipped_start(&self) -> &str {
        &self.skipped_start
    }

    /// Whether another whole line has already arrived.
    pub fn has_line(&self) -> bool {
        memchr::memchr(b'\n', self.source.buffer()).is_some()
    }

    fn finish(&mut self) -> Line {
        let (mut line, bytes) = (std::mem::take(&mut self.line), std::mem::take(&mut self.length));
        if bytes > self.limit as u64 {
            return Line::TooLong { bytes };
        }
        replace_lone_surrogates(&mut line);
        Line::Text(String::from_utf8(line).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }
}

/// JavaScript escapes half an emoji as `\ud83d`, for which serde rejects the whole line.
pub fn replace_lone_surrogates(line: &mut [u8]) {
    let unit_at = |line: &[u8], at: usize| {
        let digits = line.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while let Some(offset) = line.get(at..).and_then(|rest| memchr::memchr(b'\\', rest)) {
        at += offset;
        at += match (unit_at(line, at), unit_at(line, at + 6)) {
            (Some(0xd800..=0xdbff), Some(0xdc00..=0xdfff)) => 12,
            (Some(0xd800..=0xdfff), _) => {
                line[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ => 2,
        };
    }
}

pub fn encode(message: &impl serde::Serialize) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn lines(input: &[u8], limit: usize) -> Vec<Line> {
        let mut reader = LineReader::new(input, limit);
        let mut lines = Vec::new();
        while let Some(line) = reader.next().await.unwrap() {
            lines.push(line);
        }
        lines
    }

    #[tokio::test]
    async fn a_line_past_the_limit_is_skipped_and_the_next_is_read() {
        let text = |text: &str| Line::Text(text.into());
        assert_eq!(
            lines("a\u{2028}b\n123456\nlast".as_bytes(), 5).await,
            [text("a\u{2028}b"), Line::TooLong { bytes: 6 }, text("last")]
        );
    }

    #[tokio::test]
    async fn only_unpaired_surrogates_are_replaced() {
        for (written, meant) in [
            (r#""\ud83d""#, "\u{fffd}"),
            (r#""\ude00\ud83d\ude00\ud83d x""#, "\u{fffd}😀\u{fffd} x"),
            (r#""\\ud83d""#, r"\ud83d"),
            (r#""\\\uD83D\n""#, "\\\u{fffd}\n"),
        ] {
            let [Line::Text(line)] = &lines(written.as_bytes(), 100).await[..] else { panic!("{written}") };
            assert_eq!(serde_json::from_str::<String>(line).unwrap(), meant);
        }
    }
}
