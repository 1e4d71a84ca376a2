//! What code hosts and package registries say about a server's repository and packages.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{EVIDENCE_LIFETIME, Time};

/// The fetches of one thing: a failed one keeps the last answer, with its date.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fetched<T> {
    pub answer: Option<Answer<T>>,
    /// Why the newest fetch failed, if it did.
    pub failure: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer<T> {
    pub at: Time,
    pub source: String,
    pub etag: Option<String>,
    /// `None` when the service says that there is no such thing.
    pub found: Option<T>,
}

impl<T> Default for Fetched<T> {
    fn default() -> Self {
        Self { answer: None, failure: None }
    }
}

impl<T> Fetched<T> {
    /// The last answer, unless it is too old to count.
    pub fn fresh(&self, now: Time) -> Option<&Answer<T>> {
        self.answer.as_ref().filter(|answer| now - answer.at <= EVIDENCE_LIFETIME)
    }

    /// What the last answer found, however old.
    pub fn found(&self) -> Option<&T> {
        self.answer.as_ref()?.found.as_ref()
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct RepositoryFacts {
    /// GitHub's id, which survives renames and transfers.
    pub id: i64,
    pub node_id: String,
    /// `owner/name` as it is now.
    pub full_name: String,
    pub description: Option<String>,
    pub homepage: Option<String>,
    pub stars: u64,
    pub forks: u64,
    pub fork: bool,
    pub archived: bool,
    /// An SPDX id, or `NOASSERTION`.
    pub license: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub created_at: Option<Time>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub pushed_at: Option<Time>,
    /// Each `server.json` path that was looked up, with the server that it names.
    pub manifests: BTreeMap<String, Option<String>>,
}

impl RepositoryFacts {
    pub fn recognised_license(&self) -> Option<&str> {
        let is_listed = |id: &&str| *id != "NOASSERTION" && spdx::license_id(id).is_some();
        self.license.as_deref().filter(is_listed)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PackageFacts {
    pub latest_version: String,
    /// The publisher's message, when the latest version is deprecated or yanked.
    pub withdrawn: Option<String>,
    /// The GitHub repository (`owner/name`, lower case) that the registry's provenance attestation
    /// says built the latest version.
    pub built_from: Option<String>,
    /// On npm, the account that published the latest version; on PyPI, the project's owners. Some mirrors do not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub publisher: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Downloads {
    pub weekly: u64,
}

/// Facts that may say who controls their subject.
pub trait Maintained {
    fn maintainer(&self) -> Option<&str> {
        None
    }
}

impl Maintained for RepositoryFacts {
    fn maintainer(&self) -> Option<&str> {
        self.full_name.split_once('/').map(|(owner, _)| owner)
    }
}

impl Maintained for PackageFacts {
    fn maintainer(&self) -> Option<&str> {
        self.publisher.as_deref()
    }
}

impl Maintained for Downloads {}
impl Maintained for crate::release::Release {}
impl<T> Maintained for Vec<T> {}
