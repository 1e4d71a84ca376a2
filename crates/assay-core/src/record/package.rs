use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::launch::Requirement;

named_enum! {
    /// A package registry whose metadata and downloads Assay can fetch.
    #[non_exhaustive]
    pub enum Ecosystem {
        Npm = "npm",
        PyPi = "pypi",
    }
}

impl Ecosystem {
    /// The name as the registry compares it, or `None` if it cannot be a package's name there.
    pub fn normalise(self, name: &str) -> Option<String> {
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if name.len() > 214 {
            return None;
        }
        match self {
            Self::Npm => match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
                Some((scope, own)) => is_plain(scope) && is_plain(own),
                None => is_plain(name),
            }
            .then(|| name.to_owned()),
            Self::PyPi => is_plain(name).then(|| {
                let parts: Vec<_> = name.split(['.', '_', '-']).filter(|part| !part.is_empty()).collect();
                parts.join("-").to_ascii_lowercase()
            }),
        }
    }
}

/// A package, however many times and with whatever transports a record lists it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackageRef {
    /// `npm`, `pypi`, `oci`, `nuget`, `mcpb`, or whatever else the record says.
    pub registry: String,
    pub identifier: String,
    pub version: Option<String>,
}

impl PackageRef {
    /// Where and under which name its metadata can be fetched.
    pub fn lookup(&self) -> Option<(Ecosystem, String)> {
        let ecosystem: Ecosystem = self.registry.parse().ok()?;
        Some((ecosystem, ecosystem.normalise(&self.identifier)?))
    }

    /// As a launcher would be asked for it.
    pub fn requirement(&self) -> Option<Requirement> {
        Requirement::of_record(&self.registry, &self.identifier, self.version.as_deref(), 0..0)
    }

    pub fn is_same_package(&self, other: &Self) -> bool {
        let by_name = self.registry == other.registry && self.identifier == other.identifier;
        by_name || self.lookup().is_some_and(|key| Some(key) == other.lookup())
    }
}

impl std::fmt::Display for PackageRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.registry, self.identifier)
    }
}
