//! The timeline as one page, with no script and nothing to fetch.

use std::collections::BTreeSet;

use super::chart::{Bar, Chart, Happening, Mark};
use super::scale::Scale;
use crate::events::Timestamp;
use crate::inspect::moment;
use crate::report::phrases;
use crate::text;

const STYLE: &str = include_str!("page.css");

/// Safe in text and in a quoted attribute.
fn escape(content: &str) -> String {
    html_escape::encode_quoted_attribute(&text::printable(content)).into_owned()
}

pub fn page(chart: &Chart, session: &str) -> String {
    let cost = phrases::dollars(chart.children.iter().fold(0.0, |sum, bar| sum + bar.cost));
    let summary = format!("Session {}: {}, {cost}", escape(session), text::count(chart.children.len(), "subagent"));
    let body = Scale::of(chart).map_or_else(|| "<p>No subagent has run.</p>".into(), |scale| drawing(chart, &scale));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width">
<title>Subagent timeline</title>
<style>
{STYLE}</style>
<h1>Subagent timeline</h1>
<p>{summary}. Point at a bar for details.</p>
{body}
</html>
"#
    )
}

fn drawing(chart: &Chart, scale: &Scale) -> String {
    let tick = |(position, format)| format!("<span>{}</span>", moment::local(Timestamp(scale.time(position)), format));
    let axis = [(0.0, moment::TO_THE_SECOND), (0.5, "%T"), (1.0, moment::TO_THE_SECOND)].map(tick).concat();
    let idle = |&(from, to): &(i64, i64)| {
        block("skipped", &format!("idle for {}", text::duration(Timestamp(to).since(Timestamp(from)))), from, to, scale)
    };
    let skipped: String = scale.skipped.iter().map(idle).collect();
    let rows: String = chart.children.iter().map(|bar| row(bar, scale)).collect();
    let marks: String = chart.marks.iter().map(|it| mark(it, scale)).collect();
    let seen: BTreeSet<_> = chart.children.iter().flat_map(|bar| &bar.spans).map(|span| span.activity).collect();
    let keys: String = seen.iter().map(|doing| format!(r#"<span><i class="{doing}"></i>{doing}</span>"#)).collect();
    format!(
        r#"<main>
<div class="axis">{axis}</div>
{rows}<div class="track marks">{skipped}{marks}</div>
</main>
<footer>{keys}<span><i class="skipped"></i>idle time, drawn short</span>
<span>▲ parent connected</span><span>▼ parent left</span><span class="lost">✗ daemon died</span></footer>"#
    )
}

fn row(bar: &Bar, scale: &Scale) -> String {
    let blocks = bar.spans.iter().map(|span| {
        let name = span.tool.as_ref().map_or_else(|| span.activity.to_string(), |tool| format!("tool {tool}"));
        let from = moment::local(Timestamp(span.from), "%T%.3f");
        let title = format!("{name}: {} from {from}", text::duration(span.duration_ms()));
        block(&span.activity.to_string(), &title, span.from, span.to, scale)
    });
    format!(
        r#"<b>{handle}</b><span class="task" title="{task} ({model})">{task}</span><div class="track">{blocks}</div><span class="figures">{time}</span><span class="figures">{cost}</span><span class="{outcome}">{verdict}</span>
"#,
        handle = bar.handle,
        task = escape(&bar.task),
        model = escape(&bar.model),
        blocks = blocks.collect::<String>(),
        time = text::duration(bar.duration_ms()),
        cost = phrases::dollars(bar.cost),
        outcome = text::list(bar.outcome),
        verdict = bar.verdict(),
    )
}

fn block(class: &str, title: &str, from: i64, to: i64, scale: &Scale) -> String {
    let (left, right) = (scale.position(from) * 100.0, scale.position(to) * 100.0);
    format!(
        r#"<div class="{class}" title="{}" style="left:{left:.3}%;width:{:.3}%"></div>"#,
        escape(title),
        right - left
    )
}

fn mark(&Mark { at, kind }: &Mark, scale: &Scale) -> String {
    let (class, sign) = match kind {
        Happening::ParentConnected => ("", '▲'),
        Happening::ParentLeft => ("", '▼'),
        Happening::DaemonLost => ("lost", '✗'),
    };
    let title = format!("{} at {}", kind.words(), moment::local(Timestamp(at), moment::EXACT));
    format!(r#"<span class="{class}" title="{title}" style="left:{:.3}%">{sign}</span>"#, scale.position(at) * 100.0)
}
