//! Writes the timeline as one HTML page, with no script and nothing to fetch.

use std::collections::BTreeSet;

use super::chart::{Bar, Chart, Happening, Mark};
use super::scale::Scale;
use crate::events::Timestamp;
use crate::inspect::messages::Message;
use crate::inspect::moment;
use crate::report::phrases;
use crate::text;

const STYLE: &str = include_str!("page.css");

/// Escapes text for use in an element or in a quoted attribute.
fn escape(content: &str) -> String {
    html_escape::encode_quoted_attribute(&text::printable(content)).into_owned()
}

pub fn page(chart: &Chart) -> String {
    let cost = phrases::dollars(chart.children.iter().fold(0.0, |sum, bar| sum + bar.cost));
    let session = chart.session.as_ref().map(|id| format!(" in session {}", escape(id))).unwrap_or_default();
    let budget = chart.budget.as_ref().map(|budget| format!(" Budget: {budget}.")).unwrap_or_default();
    let summary = format!("{}{session}, {cost}.{budget}", text::count(chart.children.len(), "subagent"));
    let messages = messages(&chart.messages);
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
<p>{summary} Point at a bar for details.</p>
{body}
{messages}
</html>
"#
    )
}

fn drawing(chart: &Chart, scale: &Scale) -> String {
    let local = |position, format| moment::local(Timestamp(scale.time(position)), format);
    let format = if local(0.0, "%F") == local(1.0, "%F") { "%T" } else { "%b %-d %R" };
    let axis = [0.0, 0.5, 1.0].map(|position| format!("<span>{}</span>", local(position, format))).concat();
    let idle = |&(from, to): &(i64, i64)| {
        block("skipped", &format!("idle for {}", text::duration(Timestamp(to).since(Timestamp(from)))), from, to, scale)
    };
    let skipped: String = scale.skipped.iter().map(idle).collect();
    let rows: String = chart.children.iter().map(|bar| row(bar, scale)).collect();
    let lane = |kind: Happening| {
        let marks: String = chart.marks.iter().filter(|it| it.kind == kind).map(|it| mark(it, scale)).collect();
        format!(r#"<span class="aside">{}</span><div class="track lane">{marks}</div>"#, kind.look().1)
    };
    let lanes: String = kinds(&chart.marks).into_iter().rev().map(lane).collect();
    let key = |class: String, words: &str| format!(r#"<span><i class="{class}"></i>{words}</span>"#);
    let activities = chart.activities().into_iter().map(|doing| key(doing.to_string(), &doing.to_string()));
    let idle = (!skipped.is_empty()).then(|| key("skipped".into(), "idle time, drawn short"));
    let signs = kinds(chart.children.iter().flat_map(|bar| &bar.marks)).into_iter().map(Happening::look);
    let signs = signs.map(|(sign, words)| format!("<span><b>{sign}</b> {words}</span>"));
    format!(
        r#"<main>
<span class="aside">{day}</span><div class="axis">{axis}</div>
<div class="track gaps" style="grid-row-end:span {count}">{skipped}</div>
{rows}{lanes}
</main>
<footer>{keys}</footer>"#,
        day = local(0.0, "%A %F"),
        count = chart.children.len(),
        keys = activities.chain(idle).chain(signs).collect::<String>(),
    )
}

fn kinds<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> BTreeSet<Happening> {
    marks.into_iter().map(|mark| mark.kind).collect()
}

fn messages(messages: &[Message]) -> String {
    let row = |it @ Message { status, .. }: &Message| {
        let (at, route, words) = (moment::local(Timestamp(it.at), "%T"), it.route(), escape(&it.message));
        format!("<tr><td>{at}<th>{route}<td class=\"is-{status}\">{status}<td>{words}\n")
    };
    let rows: String = messages.iter().map(row).collect();
    if rows.is_empty() { rows } else { format!("<h2>Messages</h2>\n<table>\n{rows}</table>") }
}

fn row(bar: &Bar, scale: &Scale) -> String {
    let blocks = bar.spans.iter().map(|span| {
        let name = span.tool.as_ref().map_or_else(|| span.activity.to_string(), |tool| format!("tool {tool}"));
        let from = moment::local(Timestamp(span.from), "%T%.3f");
        let title = format!("{name}: {} from {from}", text::duration(span.duration_ms()));
        block(&span.activity.to_string(), &title, span.from, span.to, scale)
    });
    format!(
        r#"<b><span class="branch">{branch}</span>{handle}</b><span class="task" title="{task} ({model})">{task}</span><div class="track">{blocks}{marks}</div><span class="figures">{time}</span><span class="figures">{cost}</span><span class="{outcome}">{verdict}</span>
"#,
        handle = bar.handle,
        branch = bar.branch,
        task = escape(&bar.label),
        marks = bar.marks.iter().map(|it| mark(it, scale)).collect::<String>(),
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
    let (class, (sign, words)) = (if kind.is_bad() { "lost" } else { "" }, kind.look());
    let title = format!("{words} at {}", moment::local(Timestamp(at), moment::EXACT));
    format!(r#"<span class="{class}" title="{title}" style="left:{:.3}%">{sign}</span>"#, scale.position(at) * 100.0)
}
