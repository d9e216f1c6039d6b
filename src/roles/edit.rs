//! Changes one value in the user's `subagents.json`, and leaves the rest of it as it was written.

use std::fs::File;
use std::io;
use std::path::Path;

use jsonc_parser::cst::{CstObject, CstObjectProp, CstRootNode};

use super::definition::role_name;
use super::keys;
use super::{UserDirs, load};
use crate::events::Effort;
use crate::files;
use crate::settings::document::{self, fold};
use crate::settings::source::{Owner, Place};
use crate::settings::{Error, Project, SETTINGS_FILE};

const BOM: &str = "\u{feff}";

/// `None` resets the value to what earlier sources say.
pub enum Choice {
    Model(Option<String>),
    Effort(Option<Effort>),
}

pub fn set_role(user: &UserDirs, project: Option<Project>, role: &str, choice: Choice) -> Result<(), Error> {
    let agent_dir = &user.agent_dir;
    let place = Place::new(&agent_dir.join(SETTINGS_FILE), Owner::User);
    let unwritable = |error: io::Error| place.problem(format!("cannot write it: {error}"));
    files::create_private_dir(agent_dir).map_err(unwritable)?;
    // Two Pis may save at once. The file is replaced, so the lock is on its folder.
    let _lock = File::open(agent_dir).and_then(|dir| dir.lock().map(|()| dir)).map_err(unwritable)?;
    let roles = load(user, project)?.roles;
    let name = roles.canonical(role);
    if !roles.all().any(|(known, _)| known == name) {
        roles.find(role).map_err(|unknown| place.problem(unknown))?;
    }
    let old = String::from_utf8(document::read_bytes(&place)?.unwrap_or_default())
        .map_err(|_| place.problem("it can be edited only as UTF-8: save it as that"))?;
    let (bom, text) = old.strip_prefix(BOM).map_or(("", old.as_str()), |text| (BOM, text));
    let root = CstRootNode::parse(text, &document::JSON).map_err(|error| place.problem(error))?;
    let (key, value) = match choice {
        Choice::Model(model) => ("model", model),
        Choice::Effort(effort) => ("thinking", effort.map(|effort| effort.to_string())),
    };
    match value {
        Some(value) => set(&root, &name, key, value),
        None => reset(&root, &name, key),
    }
    let new = format!("{bom}{root}");
    if new == old { Ok(()) } else { replace(&place.file, &new).map_err(unwritable) }
}

/// The properties that mean `key`, however they are spelled.
fn find(object: &CstObject, key: &str, meaning: fn(&str) -> String) -> Vec<CstObjectProp> {
    let mut found = object.properties();
    found.retain(|property| property.decoded_name().is_some_and(|name| meaning(&name) == key));
    found
}

fn set(root: &CstRootNode, role: &str, key: &str, value: String) {
    let find_or_add = |object: &CstObject, key: &str, meaning| {
        let found = find(object, key, meaning);
        if found.is_empty() { vec![object.append(key, jsonc_parser::json!({}))] } else { found }
    };
    for roles in find_or_add(&root.object_value_or_set(), "roles", fold) {
        for role in find_or_add(&roles.object_value_or_set(), role, role_name) {
            for property in find_or_add(&role.object_value_or_set(), key, keys::meaning) {
                property.set_value(value.as_str().into());
            }
        }
    }
}

fn reset(root: &CstRootNode, role: &str, key: &str) {
    if let Some(top) = root.object_value() {
        remove(&top, &[("roles", fold), (role, role_name), (key, keys::meaning)]);
    }
}

type Step<'a> = (&'a str, fn(&str) -> String);

/// Also removes each object on the path that this leaves with nothing in it, not even a comment.
fn remove(object: &CstObject, path: &[Step]) {
    let [(key, meaning), rest @ ..] = path else { return };
    for property in find(object, key, *meaning) {
        let is_emptied = |inner: CstObject| {
            let was_empty = inner.properties().is_empty();
            remove(&inner, rest);
            !was_empty && inner.to_string().trim_matches(['{', '}']).trim().is_empty()
        };
        if rest.is_empty() || property.object_value().is_some_and(is_emptied) {
            property.remove();
        }
    }
}

/// Atomically, through any link, and with the mode that the file had.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let real = files::if_present(path.canonicalize())?.unwrap_or(path.to_owned());
    let staged = files::stage(&real, text.as_bytes())?;
    if let Some(old) = files::if_present(real.metadata())? {
        if old.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        staged.as_file().set_permissions(old.permissions())?;
    }
    staged.persist(&real)?;
    files::sync_dir(files::parent(&real))
}
