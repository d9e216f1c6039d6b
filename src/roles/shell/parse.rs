//! What a line of bash would do, as far as that can be known before it runs.

use rable::{Node, NodeKind};

const MAX_BYTES: usize = 100_000;
/// The parser recurses on brackets, so their number bounds its stack and its time.
const MAX_BRACKETS: usize = 200;

#[derive(Debug)]
pub enum Action {
    Run(Command),
    /// Something that no command pattern covers, such as writing to a file. The text names it.
    Change(&'static str),
    /// Syntax that could run any command. The text names it.
    Unknown(&'static str),
}

#[derive(Debug)]
pub struct Command {
    pub written: String,
    /// The program and its arguments without their quotes, up to the first word that the shell expands.
    pub words: Vec<String>,
    /// Whether such a word follows. It may become any words, or none.
    pub has_unknown_rest: bool,
}

enum Word {
    Literal(String),
    /// It holds a variable, a glob, braces or a tilde, none of which runs anything.
    Expanded,
    /// Expanding it may run a command or assign a variable.
    Active,
}

pub fn actions(line: &str) -> Vec<Action> {
    if line.len() > MAX_BYTES || line.matches(['(', '{', '`']).count() > MAX_BRACKETS {
        return vec![Action::Unknown("a command this long")];
    }
    // Bash and the parser need not agree on what separates words among these.
    if line.contains(|c: char| c.is_control() && c != '\n' && c != '\t') {
        return vec![Action::Unknown("a control character")];
    }
    let mut actions = Vec::new();
    match rable::parse(line, false) {
        Ok(nodes) => nodes.iter().for_each(|node| walk(node, &mut actions)),
        Err(_) => actions.push(Action::Unknown("a command that is not valid bash")),
    }
    actions
}

fn walk(node: &Node, actions: &mut Vec<Action>) {
    match &node.kind {
        NodeKind::Empty | NodeKind::Comment { .. } => {}
        NodeKind::List { items } => items.iter().for_each(|item| walk(&item.command, actions)),
        NodeKind::Pipeline { commands, .. } => commands.iter().for_each(|command| walk(command, actions)),
        NodeKind::Command { assignments, words, redirects } => {
            for assignment in assignments {
                // A subscript, as in `a[i]=1`, is arithmetic, and that can run a command.
                let name = text_of(assignment).and_then(|text| text.split_once('=')).map(|(name, _)| name);
                actions.push(match word(assignment) {
                    Word::Literal(_) | Word::Expanded if name.is_some_and(is_name) => {
                        Action::Change("setting a variable")
                    }
                    _ => Action::Unknown("this assignment"),
                });
            }
            actions.extend(command(words));
            actions.extend(redirects.iter().filter_map(redirect));
        }
        _ => actions.push(Action::Unknown("a loop, condition, group or function")),
    }
}

fn command(nodes: &[Node]) -> Option<Action> {
    let written = nodes.iter().filter_map(text_of).collect::<Vec<_>>().join(" ");
    let mut command = Command { written, words: Vec::new(), has_unknown_rest: false };
    for node in nodes {
        match word(node) {
            Word::Literal(_) if command.has_unknown_rest => {}
            Word::Literal(text) => command.words.push(text),
            Word::Expanded => command.has_unknown_rest = true,
            Word::Active => return Some(Action::Unknown("a substitution such as $(...)")),
        }
    }
    if may_evaluate_a_subscript(&command) {
        return Some(Action::Unknown("a variable name with a subscript"));
    }
    (!nodes.is_empty()).then_some(Action::Run(command))
}

/// Bash runs the substitution in `printf -v 'a[$(x)]'`, although it is quoted.
fn may_evaluate_a_subscript(Command { words, has_unknown_rest, .. }: &Command) -> bool {
    let has_option = || words.iter().any(|word| word.starts_with("-v"));
    let takes_names = match words.first().map(String::as_str) {
        Some("printf") => has_option() || words.len() == 1,
        Some("test" | "[") => has_option() || *has_unknown_rest,
        Some("read" | "unset" | "wait" | "export" | "readonly" | "local" | "declare" | "typeset" | "let") => true,
        _ => false,
    };
    takes_names && (*has_unknown_rest || words.iter().skip(1).any(|word| word.contains('[')))
}

/// `None` for a redirection that changes nothing.
fn redirect(node: &Node) -> Option<Action> {
    match &node.kind {
        NodeKind::Redirect { op, target, varfd: None, .. } => match (op.as_str(), word(target)) {
            (_, Word::Active) => Some(Action::Unknown("a substitution such as $(...)")),
            ("<<<", _) => None,
            (_, Word::Literal(path)) if path == "/dev/null" => None,
            (">&" | "<&", Word::Literal(descriptor)) if ["0", "1", "2"].contains(&descriptor.as_str()) => None,
            // Bash expands the word after `>&` a second time.
            (">&" | "<&", _) => Some(Action::Unknown("this redirection")),
            // Bash opens a connection for a path under /dev/tcp or /dev/udp.
            ("<", Word::Literal(path)) if !path.starts_with("/dev/") => None,
            _ => Some(Action::Change("redirecting to or from that file")),
        },
        // Where a here-document ends is what parsers disagree on most, so its text is never taken for data.
        NodeKind::HereDoc { .. } => Some(Action::Unknown("a here-document")),
        _ => Some(Action::Unknown("this redirection")),
    }
}

fn text_of(node: &Node) -> Option<&str> {
    if let NodeKind::Word { value, .. } = &node.kind { Some(value) } else { None }
}

fn is_name(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// Goes by the word's own text, and takes whatever it does not know for active.
fn word(node: &Node) -> Word {
    let Some(text) = text_of(node) else { return Word::Active };
    let (mut is_expanded, mut quote, mut has_brace) = (false, None, false);
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        let rest = &text[at + c.len_utf8()..];
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => drop(chars.next()),
            (_, '`') => return Word::Active,
            // A dollar at the end, as in a regular expression, is only a dollar.
            (Some(_), '$') if rest.starts_with(['"', ' ', '|', ')']) => {}
            (_, '$') if is_plain_variable(rest) => is_expanded = true,
            (_, '$') => return Word::Active,
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '(' | ')' | '<' | '>' | ';' | '&' | '|' | ' ' | '\t' | '\n') => return Word::Active,
            (None, '*' | '?') => is_expanded = true,
            (None, '[') => is_expanded |= !rest.is_empty(),
            (None, '~') => is_expanded |= at == 0 || text[..at].ends_with(['=', ':']),
            (None, '{') => has_brace = true,
            (None, ',' | '.') => is_expanded |= has_brace,
            (None, _) => {}
        }
    }
    match shlex::split(text).map(<[String; 1]>::try_from) {
        Some(Ok(_)) if is_expanded => Word::Expanded,
        Some(Ok([literal])) => Word::Literal(literal),
        _ => Word::Active,
    }
}

/// Whether what follows a dollar is `NAME`, `{NAME}` or `?`.
fn is_plain_variable(rest: &str) -> bool {
    match rest.strip_prefix('{') {
        Some(inner) => inner.split_once('}').is_some_and(|(name, _)| is_name(name)),
        None => rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_' || c == '?'),
    }
}
