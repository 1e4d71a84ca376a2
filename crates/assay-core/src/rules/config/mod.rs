//! Rules for how a server is configured: in a client's file, or in its own `server.json`.

mod auto_approval;
mod broad_folder;
mod docker_socket;
mod download_execute;
mod hardcoded_secret;
mod plain_http;
mod privileged_container;
mod tls_disabled;
mod unpinned_version;

use super::{Finding, Rule};
use crate::launch::{Launch, Word};

/// One configured server, whatever the client and the syntax.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    pub launch: Launch,
    /// The endpoints that the client connects to.
    pub urls: Vec<Word>,
    /// Every value of the entry, known or not.
    pub settings: Vec<Setting>,
    /// Whether only its own user has the file, as opposed to a project's or a published one.
    pub is_private: bool,
}

#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Setting {
    /// Its key, or for an argument the flag before it.
    pub name: String,
    pub value: Word,
}

impl Setting {
    pub fn new(name: impl Into<String>, value: Word) -> Self {
        Self { name: name.into(), value }
    }
}

impl Entry {
    /// Every name with its value: the settings, and the variables and flags inside its commands.
    fn named_values(&self) -> impl Iterator<Item = (&str, &str, &Word)> {
        let settings = self.settings.iter().map(|Setting { name, value }| (name.as_str(), value.text.as_str(), value));
        let assigned = self.launch.assignments.iter().chain(self.launch.arguments()).filter_map(|word| {
            word.text
                .split_once('=')
                .filter(|(name, _)| !name.contains([' ', ':', '/']))
                .map(|(name, value)| (name, value, word))
        });
        let pairs = self.launch.commands.iter().flat_map(|words| words.windows(2));
        let flagged = pairs
            .filter(|pair| pair[0].text.starts_with('-') && !pair[0].text.contains('='))
            .map(|pair| (pair[0].text.as_str(), pair[1].text.as_str(), &pair[1]));
        settings.chain(assigned).chain(flagged)
    }
}

type Check = fn(&Entry) -> Vec<Finding>;

const CHECKS: &[(&Rule, Check)] = &[
    (&hardcoded_secret::RULE, hardcoded_secret::check),
    (&download_execute::RULE, download_execute::check),
    (&broad_folder::RULE, broad_folder::check),
    (&privileged_container::RULE, privileged_container::check),
    (&docker_socket::RULE, docker_socket::check),
    (&auto_approval::RULE, auto_approval::check),
    (&plain_http::RULE, plain_http::check),
    (&tls_disabled::RULE, tls_disabled::check),
    (&unpinned_version::RULE, unpinned_version::check),
];

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    CHECKS.iter().map(|(rule, _)| *rule)
}

/// What the entry itself shows, its prose included. Its packages are for [`super::package`].
pub fn examine(entry: &Entry) -> Vec<Finding> {
    let mut findings: Vec<_> = CHECKS.iter().flat_map(|(_, check)| check(entry)).collect();
    for Setting { name, value } in &entry.settings {
        findings
            .extend(super::text::examine_setting(name, &value.text).into_iter().map(|finding| finding.at(&value.span)));
    }
    findings
}

/// The secrets among `settings` that belong to no server.
pub fn examine_loose(settings: Vec<Setting>) -> Vec<Finding> {
    hardcoded_secret::check(&Entry { settings, ..Entry::default() })
}
