//! Matches one command against one pattern. Allowing needs certainty, and forbidding only a possibility.

use wildmatch::WildMatch;

use super::parse::Command;

/// Stands for a space within a word, so that `"git status"` does not pass for two words.
const INNER_SPACE: &str = "\u{1}";
/// Stands for the words that the shell has yet to expand. Only a `*` matches it.
const UNKNOWN: &str = "\u{2}\u{2}\u{2}\u{2}";

/// Programs and builtins that run text as commands, or change what a name runs.
const INTERPRETERS: [&str; 22] = [
    "sh",
    "bash",
    "zsh",
    "dash",
    "ksh",
    "fish",
    "eval",
    "source",
    ".",
    "trap",
    "alias",
    "hash",
    "enable",
    "su",
    "watch",
    "let",
    "declare",
    "typeset",
    "mapfile",
    "readarray",
    "compgen",
    "fc",
];
/// Programs that run the command in their arguments.
const WRAPPERS: [&str; 17] = [
    "env", "sudo", "doas", "command", "builtin", "exec", "nohup", "nice", "ionice", "time", "timeout", "stdbuf",
    "setsid", "flock", "busybox", "xargs", "find",
];

pub struct Pattern {
    /// A command matches if it matches any of these.
    forms: Vec<String>,
}

impl Pattern {
    pub fn new(written: &str) -> Self {
        let (prefix, has_colon) = written.strip_suffix(":*").map_or((written, false), |prefix| (prefix, true));
        let words = shlex::split(prefix).unwrap_or_else(|| prefix.split_whitespace().map(str::to_owned).collect());
        let text = joined(&words);
        let forms = match text.strip_suffix(" *") {
            // `npm run test:*` also means `npm run test:unit`.
            _ if has_colon && words.len() > 1 => vec![format!("{text} *"), format!("{text}:*"), text],
            _ if has_colon => vec![format!("{text} *"), text],
            Some(bare) => vec![bare.to_owned(), text],
            None => vec![text],
        };
        Self { forms }
    }

    pub fn display(written: &str) -> String {
        written.strip_suffix(":*").map_or_else(|| written.to_owned(), |prefix| format!("{prefix} *"))
    }

    pub fn certainly_matches(&self, command: &Command) -> bool {
        let Some(program) = command.words.first() else { return false };
        let text = joined(&command.words);
        // Otherwise `git*` would allow `git/../../bin/sh`, and so would `./scripts/*`.
        let keeps_to_its_folder = |form: &&String| {
            let wanted = form.split(' ').next().unwrap_or_default();
            let leaves = (program.contains('/') && !wanted.contains('/')) || program.split('/').any(|it| it == "..");
            !leaves || wanted == program
        };
        let forms = || self.forms.iter().filter(keeps_to_its_folder);
        let matches = |form: &String, text: &str| WildMatch::new(form).matches(text);
        let covers_rest = |form: &String| form.ends_with('*') && matches(form, &format!("{text} {UNKNOWN}"));
        forms().any(|form| matches(form, &text)) && (!command.has_unknown_rest || forms().any(covers_rest))
    }

    /// Also sees through a path, letter case, options before a subcommand, and wrappers such as `env`.
    pub fn possibly_matches(&self, command: &Command) -> bool {
        let Some(program) = command.words.first().map(|word| program_name(word)) else { return true };
        if !WRAPPERS.contains(&program.as_str()) {
            return self.could_be(&command.words, command.has_unknown_rest);
        }
        let after = |is_start: fn(&str) -> bool| command.words.iter().position(|word| is_start(word));
        let inner = match program.as_str() {
            "find" => after(|word| word.starts_with("-exec") || word.starts_with("-ok")),
            _ => Some(0),
        };
        let Some(words) = inner.map(|at| &command.words[at..]) else {
            return command.has_unknown_rest || self.could_be(&command.words, false);
        };
        // `env -S` and `flock -c` take a whole command as one word.
        let takes_text = |word: &String| word.contains(char::is_whitespace) || word.starts_with("-S");
        let adds_words = program == "find" || words.iter().any(|word| program_name(word) == "xargs");
        command.has_unknown_rest
            || words.len() > 100
            || words.iter().any(takes_text)
            || self.could_be(&command.words, false)
            || (1..words.len()).any(|at| words[at] != "." && self.could_be(&words[at..], adds_words))
    }

    fn could_be(&self, words: &[String], has_unknown_rest: bool) -> bool {
        let [written, arguments @ ..] = words else { return true };
        let program = program_name(written);
        if INTERPRETERS.contains(&program.as_str()) {
            return true;
        }
        let text_of = |program: &str| [&[program.to_lowercase()], arguments].concat().join(" ").to_lowercase();
        let has_options_first = arguments.first().is_some_and(|word| word.starts_with('-'));
        let fits = |form: &str, text: &str| {
            let start = form.split(['*', '?']).next().unwrap_or_default();
            let is_open = start.len() < form.len();
            WildMatch::new(form).matches(text)
                || (has_unknown_rest
                    && (start.starts_with(&format!("{text} ")) || (is_open && text.starts_with(start))))
        };
        self.forms.iter().map(|form| form.replace(INNER_SPACE, " ").to_lowercase()).any(|form| {
            let past_options = has_options_first.then(|| form.replacen(' ', " -* ", 1));
            let texts = [text_of(written), text_of(&program)];
            texts.iter().any(|text| fits(&form, text) || past_options.as_ref().is_some_and(|form| fits(form, text)))
        })
    }
}

fn joined(words: &[String]) -> String {
    words.iter().map(|word| word.replace(' ', INNER_SPACE)).collect::<Vec<_>>().join(" ")
}

/// In lower case, since on macOS `RM` runs `rm`.
fn program_name(word: &str) -> String {
    word.rsplit('/').next().unwrap_or(word).to_lowercase()
}
