//! Shows a child's place among the others: under its lead, and in its batch.

use crate::projections::{Child, View};

/// Returns each child with the tree lines that join it to its lead. A lead comes before its children.
pub fn tree<'a>(view: &'a View, tops: impl IntoIterator<Item = &'a Child>) -> Vec<(String, &'a Child)> {
    let mut rows = Vec::new();
    for top in tops {
        rows.push((String::new(), top));
        branch(view, top, "", &mut rows);
    }
    rows
}

fn branch<'a>(view: &'a View, lead: &Child, stem: &str, rows: &mut Vec<(String, &'a Child)>) {
    let mut members = view.handles.led_by(lead.handle).peekable();
    while let Some(member) = members.next() {
        let (joint, below) = if members.peek().is_some() { ("├ ", "│ ") } else { ("└ ", "  ") };
        rows.push((format!("{stem}{joint}"), member));
        branch(view, member, &format!("{stem}{below}"), rows);
    }
}

/// Returns the session's own children, and any child whose lead was lost with damaged records.
pub fn tops(view: &View) -> impl Iterator<Item = &Child> {
    view.handles.all().filter(|child| view.handles.leads_of(child).next().is_none())
}

/// Returns the handles of the child's batch, including its own, or `None` if it was launched alone.
pub fn batch(view: &View, child: &Child) -> Option<Vec<String>> {
    let handles = view.handles.launched_by(child.request).filter(|handles| handles.len() > 1)?;
    Some(handles.iter().map(ToString::to_string).collect())
}

/// Returns a label such as "[2/3] scout: Find the parser."
pub fn label(view: &View, child: &Child) -> String {
    let batch = view.handles.launched_by(child.request).filter(|handles| handles.len() > 1);
    let place = batch.map(|all| format!("[{}/{}] ", all.partition_point(|it| *it <= child.handle), all.len()));
    let place = child.launch.step().map(|step| format!("[{} step {}] ", step.workflow, step.number)).or(place);
    let role = child.launch.role.as_ref().map(|role| format!("{role}: "));
    format!("{}{}{}", place.unwrap_or_default(), role.unwrap_or_default(), child.launch.title)
}
