//! Prints aligned columns, allowing for wide characters.

use anstyle::Style;
use unicode_width::UnicodeWidthStr;

use super::output::{DIM, Output, PLAIN, Span, span};
use crate::text;

const GAP: &str = "  ";
const MAX_CELL_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Right,
}

/// Makes a cell of one line, whatever `content` holds.
pub fn cell(style: Style, content: impl ToString) -> Span {
    span(style, text::one_line(&content.to_string(), MAX_CELL_BYTES))
}

/// Cuts `text` to at most `width` columns, with an ellipsis if anything was cut.
pub fn fit(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let ends = text.char_indices().map(|(at, _)| at);
    let end = ends.take_while(|&at| text[..at].width() < width).last();
    end.map(|end| format!("{}…", &text[..end])).unwrap_or_default()
}

pub fn pad(text: &str, width: usize, align: Align) -> String {
    let filler = " ".repeat(width.saturating_sub(text.width()));
    if align == Align::Left { format!("{text}{filler}") } else { format!("{filler}{text}") }
}

/// Prints `rows` under their column titles, if any. On a terminal the last column is cut to fit.
pub fn print<const N: usize>(out: &Output, indent: &str, columns: [(&str, Align); N], mut rows: Vec<[Span; N]>) {
    if columns.iter().any(|(title, _)| !title.is_empty()) {
        rows.insert(0, columns.map(|(title, _)| span(DIM, title)));
    }
    let widths: [usize; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].text.width()).max().unwrap_or(0));
    let used = indent.len() + widths[..N - 1].iter().map(|width| width + GAP.len()).sum::<usize>();
    let room = out.width.map_or(usize::MAX, |width| width.saturating_sub(used).max(20));
    for row in rows {
        let cells = row.into_iter().enumerate().map(|(at, Span { style, text })| match (at + 1 == N, columns[at].1) {
            (true, Align::Left) => Span { style, text: fit(&text, room) },
            (true, align) => Span { style, text: pad(&text, widths[at], align) },
            (false, align) => Span { style, text: pad(&text, widths[at], align) + GAP },
        });
        out.line([span(PLAIN, indent)].into_iter().chain(cells));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_fits_every_width_in_any_script() {
        let text = "漢字 and 👩‍👩‍👧 and é\u{301}";
        for width in 0..30 {
            assert!(fit(text, width).width() <= width);
            assert_eq!(pad(&fit(text, width), width, Align::Right).width(), width);
        }
        assert_eq!(fit(text, 4), "漢…");
    }
}
