//! The read-only questions of the `codex` toolset and of other extensions. A reply passes through the loop, so what it saw is durable by then.

use serde_json::{Value, json};

use super::intake::Intake;
use super::viewing::Tasks;
use crate::events::Said;
use crate::executor::off_thread;
use crate::projections::{Child, View};
use crate::protocol::Query;
use crate::report::{self, Contents, SEPARATOR};
use crate::rules::{self, Refusal};

const PAGE_CHARS: usize = 8000;
/// With long names and paths, still one tool result's worth.
const MAX_AGENTS: usize = 128;

impl Intake {
    pub(super) async fn query(&self, query: Query) -> Result<String, Refusal> {
        let contents = self.shared.contents();
        let answer = match query {
            Query::Agents => self.shared.peek(move |view| agents(view, &contents)).await,
            Query::Tasks => json!(self.shared.peek(move |view| Tasks::unfinished(view, &contents)).await),
            Query::Totals => self.shared.peek(totals).await,
            Query::Report { name, offset } => {
                let look =
                    move |view: &View| rules::find(view, None, &name).map(|it| (rules::path(view, it), it.clone()));
                let (path, child) = self.shared.peek(look).await?;
                off_thread(move || page(&path, &child, offset, &contents)).await?
            }
        };
        Ok(answer.to_string())
    }
}

/// The answer is JSON, so an outcome is spelled as in JSON.
fn status(child: &Child) -> String {
    let unfinished = if child.is_queued() { "queued" } else { "running" };
    report::outcome(child)
        .map_or_else(|| unfinished.into(), |outcome| json!(outcome).as_str().unwrap_or_default().into())
}

fn agents(view: &View, contents: &dyn Contents) -> Value {
    let all: Vec<_> = rules::agents(view).collect();
    let omitted = all.len().saturating_sub(MAX_AGENTS);
    let describe = |child: &&Child| {
        json!({
            "path": rules::path(view, child),
            "nickname": child.handle.to_string(),
            "status": status(child),
            "agent_type": child.launch.role,
            "model": contents.text(child.model()),
            "task": child.launch.title,
        })
    };
    let mut listing = json!({ "agents": Vec::from_iter(all[omitted..].iter().map(describe)) });
    if omitted > 0 {
        listing["older_omitted"] = omitted.into();
    }
    listing
}

fn totals(view: &View) -> Value {
    let mut by_status = std::collections::BTreeMap::<_, u64>::new();
    view.handles.all().for_each(|child| *by_status.entry(status(child)).or_default() += 1);
    let sum = |count: &dyn Fn(&Child) -> u64| view.handles.all().map(count).sum::<u64>();
    let spend = |child: &Child| view.spending.of(child.handle);
    let budget = view
        .budget_state
        .budget
        .tokens
        .map(|budget| json!({ "limit": budget.limit, "spent": view.budget_state.tokens }));
    json!({
        "agents": rules::agents(view).count(),
        "turns": view.handles.all().len(),
        "turns_by_status": by_status,
        "finished_turns_ms": sum(&|child| child.ended.as_ref().map_or(0, |ended| ended.at.since(child.started_at))),
        "messages": sum(&|child| child.mailbox.steers.len() as u64),
        "retries": sum(&|child| child.retries.into()),
        "model_requests": sum(&|child| spend(child).turns),
        "tool_calls": sum(&|child| spend(child).tool_calls),
        "tokens": sum(&|child| spend(child).usage.total_tokens),
        "cost_usd": view.spending.total_cost(),
        "budget": budget,
    })
}

fn page(path: &str, child: &Child, offset: f64, contents: &dyn Contents) -> Result<Value, Refusal> {
    let parts = if child.is_terminal() { report::report_parts(child) } else { Vec::new() };
    let stored: Vec<_> = parts.iter().filter_map(|said| contents.body(&said.body).ok()).collect();
    if stored.is_empty() {
        return Ok(json!({ "target": path, "status": status(child), "available": false }));
    }
    let text = stored.join(SEPARATOR);
    let length = text.chars().count();
    if offset.fract() != 0.0 || !(0.0..=length as f64).contains(&offset) {
        let fact = format!("offset cannot be {offset}: the report has {length} characters");
        return Err(Refusal::invalid(fact, "start at 0, then use each next_offset"));
    }
    let (offset, separators) = (offset as usize, (parts.len() - 1) * SEPARATOR.len());
    let original_bytes = parts.iter().map(|said: &Said| said.original_bytes).sum::<u64>() + separators as u64;
    Ok(json!({
        "target": path,
        "status": status(child),
        "available": true,
        "complete": text.len() as u64 == original_bytes,
        "stored_bytes": text.len(),
        "original_bytes": original_bytes,
        "offset": offset,
        "next_offset": Some(offset + PAGE_CHARS).filter(|next| *next < length),
        "text": String::from_iter(text.chars().skip(offset).take(PAGE_CHARS)),
    }))
}
