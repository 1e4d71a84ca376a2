//! A place in a surface: its path, what a sentence calls it, and whether it holds prose.

use serde_json::Value;

use super::volatile;
use crate::{
    secrets,
    surface::{List, field},
    text::one_line,
};

/// Keys under which a schema holds values, and not prose.
const DATA_KEYS: &[&str] = &["default", "const", "enum", "examples", "example"];

const LONGEST_PATH: usize = 600;

#[derive(Clone)]
pub(super) struct Place {
    pub(super) path: String,
    /// "the tool `search`".
    owner: String,
    /// The parameter of that owner, as `filter.tags[]`.
    parameter: String,
    /// The keys below the owner or the parameter.
    pub(super) keys: Vec<String>,
}

/// A third party's name, fit for a path or for backticks.
pub(super) fn label(name: &str) -> String {
    one_line(&secrets::masked(&name[..name.floor_char_boundary(600)]), 64).replace('`', "'")
}

fn joined(path: &str, step: &str) -> String {
    if path.is_empty() { step.to_owned() } else { format!("{path}/{step}") }
}

impl Place {
    pub(super) fn server() -> Self {
        Self { path: String::new(), owner: "the server".to_owned(), parameter: String::new(), keys: Vec::new() }
    }

    pub(super) fn item(list: List, name: &str) -> Self {
        let name = label(name);
        Self { path: format!("{list}/{name}"), owner: format!("the {} `{name}`", list.noun()), ..Self::server() }
    }

    pub(super) fn key(&self, key: &str) -> Self {
        let (mut place, key) = (self.clone(), label(key));
        // Every leaf below gets a copy, so an absurd depth names only its last step.
        if self.path.len() < LONGEST_PATH {
            place.path = joined(&self.path, &key);
        } else if !self.ends_in(DATA_KEYS) {
            place.keys.pop();
        }
        place.keys.push(key);
        place
    }

    /// The parameter `name`, which stands under the key `holder`.
    pub(super) fn parameter(&self, holder: &str, name: &str) -> Self {
        let (name, dot) = (label(name), if self.parameter.is_empty() { "" } else { "." });
        Self {
            path: format!("{}/{holder}/{name}", self.path),
            owner: self.owner.clone(),
            parameter: format!("{}{dot}{name}", self.parameter),
            keys: Vec::new(),
        }
    }

    pub(super) fn elements(&self) -> Self {
        Self { path: format!("{}/items", self.path), parameter: format!("{}[]", self.parameter), ..self.clone() }
    }

    /// `path`, a finding's place in `item`, as a path below this one.
    pub(super) fn holding(&self, path: &str, item: &Value) -> String {
        let below = path.split_once('/').map_or("", |(_, below)| below);
        let below = below.strip_prefix(&label(field(item, "name"))).unwrap_or(below);
        joined(&self.path, below.trim_start_matches('/'))
    }

    pub(super) fn ends_in(&self, keys: &[&str]) -> bool {
        self.keys.last().is_some_and(|last| keys.contains(&last.as_str()))
    }

    pub(super) fn holds_data(&self) -> bool {
        self.keys.iter().any(|key| DATA_KEYS.contains(&key.as_str()))
    }

    pub(super) fn is_prose(&self) -> bool {
        let is_a_resources_name = self.keys == ["name"] && self.path.starts_with("resource");
        (self.ends_in(&["description", "title", "instructions"]) || is_a_resources_name) && !self.holds_data()
    }

    pub(super) fn is_volatile(&self, old: &Value, new: &Value) -> bool {
        let is_figure =
            |text: &str| text.len() <= 64 && text.contains(|c: char| c.is_ascii_digit()) && !text.contains(' ');
        let is_resource = self.path.starts_with("resources/");
        match (old, new) {
            (Value::String(old), Value::String(new)) if self.is_prose() => volatile::differ_in_figures_only(old, new),
            (Value::String(old), Value::String(new)) => {
                is_figure(old)
                    && is_figure(new)
                    && (self.path == "serverInfo/version" || (is_resource && self.ends_in(&["lastModified"])))
            }
            (Value::Number(_), Value::Number(_)) => is_resource && self.keys == ["size"],
            _ => false,
        }
    }

    /// How a sentence about it begins.
    pub(super) fn subject(&self) -> String {
        let mut subject = self.owner.clone();
        if !self.parameter.is_empty() {
            subject = format!("the parameter `{}` of {subject}", self.parameter);
        }
        match self.keys.as_slice() {
            [] => {}
            [key] if self.is_prose() || self.holds_data() => subject = format!("the {key} of {subject}"),
            keys => subject = format!("the field `{}` of {subject}", keys.join(".")),
        }
        subject.replacen('t', "T", 1)
    }
}
