//! Names such as `haiku`, which stand for the newest model of a family.

use super::ModelCatalog;

const CLAUDE_FAMILIES: [&str; 4] = ["haiku", "sonnet", "opus", "fable"];
const OTHER_FAMILIES: [&str; 6] = ["flash", "lite", "pro", "mini", "nano", "codex"];
/// Words in an id that do not make it a variant of its family, as `batch`, `fast` and `lite` do.
const PLAIN_WORDS: [&str; 3] = ["latest", "preview", "v"];

pub fn provider_of(model: &str) -> &str {
    model.split_once('/').map_or("", |(provider, _)| provider)
}

pub fn id_of(model: &str) -> &str {
    model.split_once('/').map_or(model, |(_, id)| id)
}

/// The families that `name` stands for, the preferred one first.
fn families(name: &str) -> Vec<&'static str> {
    let name = name.to_lowercase();
    let name = name.trim_end_matches("[1m]").trim_end_matches("-latest");
    match name.trim_start_matches("claude-").trim_start_matches("gemini-") {
        "best" => vec!["fable", "opus"],
        // Claude Code plans with Opus under this name, and works with Sonnet.
        "opusplan" => vec!["sonnet"],
        "flash-lite" => vec!["lite"],
        name => CLAUDE_FAMILIES.into_iter().chain(OTHER_FAMILIES).filter(|family| *family == name).collect(),
    }
}

pub fn is_family(name: &str) -> bool {
    !families(name).is_empty()
}

/// Whether `name` is a Claude model without a provider, such as `claude-3-5-haiku` or `Sonnet 4`.
pub fn is_claude_version(name: &str) -> bool {
    !name.contains('/') && Parts::of(name).claude_family().is_some()
}

/// The newest model of the family `name` that the parent's provider has.
pub fn newest<'a>(name: &str, catalog: &'a ModelCatalog) -> Option<&'a String> {
    families(name).into_iter().find_map(|family| {
        best(catalog.of_parents_provider(), catalog, |parts| {
            let after = &parts.words[parts.words.iter().position(|word| word == family)? + 1..];
            Some(after.iter().all(|word| PLAIN_WORDS.contains(&word.as_str())))
        })
    })
}

/// The newest model in the family of a Claude model that is no longer there.
pub fn newest_relative<'a>(name: &str, catalog: &'a ModelCatalog) -> Option<&'a String> {
    newest(Parts::of(name).claude_family()?, catalog)
}

/// The Claude model that `name` spells another way, as `claude-haiku-4.5` does `claude-haiku-4-5-20251001`. It comes
/// from the provider that `name` gives, or else from the parent's.
pub fn same_model<'a>(name: &str, catalog: &'a ModelCatalog) -> Option<&'a String> {
    let wanted = Parts::of(name);
    wanted.claude_family()?;
    let provider = provider_of(if name.contains('/') { name } else { catalog.parent.as_deref()? });
    let offered = catalog.available.iter().filter(|model| provider_of(model).eq_ignore_ascii_case(provider));
    let meaningful = |parts: &Parts| -> Vec<String> {
        parts.words.iter().filter(|word| *word != "claude" && !PLAIN_WORDS.contains(&word.as_str())).cloned().collect()
    };
    best(offered, catalog, |parts| {
        (parts.version == wanted.version && meaningful(parts) == meaningful(&wanted)).then_some(true)
    })
}

/// `judge` gives `None` for a model that does not fit, and otherwise whether it is the plain variant.
fn best<'a>(
    models: impl Iterator<Item = &'a String>,
    catalog: &ModelCatalog,
    judge: impl Fn(&Parts) -> Option<bool>,
) -> Option<&'a String> {
    let parents_prefix = catalog.parent.as_deref().map(|model| Parts::of(id_of(model)).prefix);
    let rank = |model: &'a String| {
        let parts = Parts::of(id_of(model));
        let is_plain = judge(&parts)?;
        let is_scoped = catalog.scoped.as_ref().is_some_and(|scope| scope.contains(model));
        let is_same_region = parents_prefix.as_ref() == Some(&parts.prefix);
        // An id without a date follows the newest snapshot.
        Some(((is_scoped, is_same_region, is_plain, parts.version, parts.date.unwrap_or(u64::MAX)), model))
    };
    models.filter_map(rank).max().map(|(_, model)| model)
}

/// A model's id, taken apart.
#[derive(Default)]
struct Parts {
    /// The vendor and region in front: `anthropic/` or `eu.anthropic.`.
    prefix: String,
    words: Vec<String>,
    version: Vec<u64>,
    date: Option<u64>,
}

impl Parts {
    fn of(id: &str) -> Self {
        let id = id.to_lowercase().replace("[1m]", "");
        let ends_prefix = |(at, mark): &(usize, &str)| *mark == "/" || id[..*at].ends_with(char::is_alphabetic);
        let start = id.match_indices(['/', '.']).rfind(ends_prefix).map_or(0, |(at, _)| at + 1);
        let mut parts = Self { prefix: id[..start].to_owned(), ..Self::default() };
        let mut is_past_version = false;
        for piece in id[start..].split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty()) {
            match piece.parse::<u64>() {
                Ok(number) if piece.len() >= 4 => parts.date = parts.date.or(Some(number)),
                Ok(_) if is_past_version || parts.date.is_some() => {}
                Ok(number) => parts.version.push(number),
                Err(_) => {
                    is_past_version = parts.version.len() > 1 || piece.starts_with('v') || piece == "preview";
                    parts.words.push(piece.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned());
                }
            }
        }
        // `claude-opus-4-0` is `claude-opus-4`.
        while parts.version.pop_if(|number| *number == 0).is_some() {}
        parts
    }

    fn claude_family(&self) -> Option<&'static str> {
        CLAUDE_FAMILIES.into_iter().find(|family| self.words.iter().any(|word| word == family))
    }
}
