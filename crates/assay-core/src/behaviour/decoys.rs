//! The credentials that the sandbox plants, and who may use each.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::rules::Severity;

/// Every address that the sandbox makes up is within this domain.
pub const GIVEN_DOMAIN: &str = "service.example";

#[derive(Debug, Deserialize)]
#[non_exhaustive]
pub struct Decoy {
    /// A path that begins with `~/`, or a variable.
    pub name: String,
    pub what: String,
    content: String,
    #[serde(default)]
    pub services: Vec<String>,
    #[serde(default)]
    pub needed_by: Vec<String>,
    /// The severity of opening it, if that is a finding.
    pub guarded: Option<Severity>,
}

impl Decoy {
    /// Its path under the home folder, if it is a file.
    pub fn file(&self) -> Option<&str> {
        self.name.strip_prefix("~/")
    }

    pub fn content(&self, value: &str) -> String {
        // Spelt out in the data, the label would set off every scanner of secrets.
        self.content.replace("{value}", value).replace("{key_label}", "PRIVATE KEY")
    }
}

pub fn all() -> &'static [Decoy] {
    #[derive(Deserialize)]
    struct File {
        decoy: Vec<Decoy>,
    }
    static FILE: LazyLock<File> =
        LazyLock::new(|| toml::from_str(include_str!("../../data/decoys.toml")).expect("bundled data"));
    &FILE.decoy
}

pub fn named(name: &str) -> Option<&'static Decoy> {
    all().iter().find(|decoy| decoy.name == name)
}
