//! The parts of `server.json` that Assay reads. The stored record keeps the rest.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub name: String,
    pub version: String,
    #[serde(default, deserialize_with = "non_empty")]
    pub title: Option<String>,
    #[serde(default, deserialize_with = "non_empty")]
    pub description: Option<String>,
    #[serde(default, deserialize_with = "non_empty", alias = "website_url")]
    pub website_url: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) repository: Repository,
    #[serde(default, deserialize_with = "or_default")]
    pub packages: Vec<Package>,
    #[serde(default, deserialize_with = "or_default")]
    pub remotes: Vec<Remote>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Repository {
    #[serde(deserialize_with = "non_empty")]
    pub(super) url: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub(super) subfolder: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Package {
    #[serde(deserialize_with = "or_default", alias = "registry_type")]
    pub registry_type: String,
    #[serde(deserialize_with = "or_default")]
    pub identifier: String,
    #[serde(deserialize_with = "non_empty")]
    pub version: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub transport: Remote,
    #[serde(deserialize_with = "or_default", alias = "runtime_arguments")]
    pub runtime_arguments: Vec<Argument>,
    #[serde(deserialize_with = "or_default", alias = "package_arguments")]
    pub package_arguments: Vec<Argument>,
    #[serde(deserialize_with = "or_default", alias = "environment_variables")]
    pub environment_variables: Vec<Input>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub struct Remote {
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub kind: String,
    #[serde(deserialize_with = "non_empty")]
    pub url: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub headers: Vec<Input>,
    #[serde(deserialize_with = "or_default")]
    pub variables: BTreeMap<String, Input>,
}

/// A header, an environment variable or a URL variable.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Input {
    #[serde(deserialize_with = "non_empty")]
    pub name: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub value: Option<String>,
    #[serde(deserialize_with = "scalar")]
    pub default: Option<String>,
    #[serde(deserialize_with = "or_default", alias = "is_required")]
    pub is_required: bool,
    #[serde(deserialize_with = "or_default", alias = "is_secret")]
    pub is_secret: bool,
    #[serde(deserialize_with = "or_default")]
    pub variables: BTreeMap<String, Input>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Argument {
    #[serde(rename = "type", deserialize_with = "or_default")]
    pub kind: String,
    #[serde(deserialize_with = "non_empty", alias = "value_hint")]
    pub value_hint: Option<String>,
    #[serde(deserialize_with = "non_empty")]
    pub format: Option<String>,
    #[serde(flatten)]
    pub input: Input,
}

impl Manifest {
    /// The address of its repository as it is written, and the folder in it.
    pub fn repository_address(&self) -> Option<(&str, Option<&str>)> {
        Some((self.repository.url.as_deref()?, self.repository.subfolder.as_deref()))
    }
}

impl Input {
    /// The value that the record supplies, if any.
    pub fn given(&self) -> Option<&str> {
        self.value.as_deref().or(self.default.as_deref())
    }
}

impl Remote {
    /// The URL, with each `{placeholder}` that has a default filled in.
    pub fn filled_url(&self) -> Option<String> {
        let default =
            |name: &str| self.variables.get(name).filter(|variable| !variable.is_secret)?.given().map(str::to_owned);
        fill(self.url.as_deref()?, default)
    }
}

/// Nothing longer is probed or shown; no client could be configured with it either.
const LONGEST_FILLED: usize = 2000;

/// `template` with each `{name}` for which `value` has one replaced, in one pass: a value that holds
/// placeholders itself must not multiply. `None` if the result is too long.
pub(crate) fn fill(template: &str, value: impl Fn(&str) -> Option<String>) -> Option<String> {
    let mut text = String::new();
    for piece in template.split_inclusive('}') {
        let placeholder = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{'));
        match placeholder.and_then(|(before, name)| Some((before, value(name)?))) {
            Some((before, value)) => text.extend([before.strip_suffix('$').unwrap_or(before), &value]),
            None => text.push_str(piece),
        }
        if text.len() > LONGEST_FILLED {
            return None;
        }
    }
    Some(text)
}

fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

fn non_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = Option::<String>::deserialize(deserializer)?;
    Ok(text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()))
}

/// The schema asks for strings, but people write `"default": 8080`.
fn scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) if !text.is_empty() => Some(text),
        value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
        _ => None,
    })
}
