//! One published version of a package, and what reading its source found.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    launch::Requirement,
    record::{Ecosystem, PackageRef},
    rules::Finding,
};

/// A release to ask a registry for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Wanted {
    pub ecosystem: Ecosystem,
    pub name: String,
    /// A version or a tag. Without one, the latest.
    pub version: Option<String>,
}

impl Wanted {
    /// Reads `NAME`, `NAME@VERSION` or `NAME==VERSION`.
    pub fn parse(ecosystem: Ecosystem, text: &str) -> Option<Self> {
        let parts = text.split_once("==").or(text.rsplit_once('@').filter(|(name, _)| !name.is_empty()));
        let (name, version) = parts.map_or((text, None), |(name, version)| (name, Some(version)));
        let is_plain = |version: &str| {
            version.starts_with(|c: char| c.is_ascii_alphanumeric())
                && version.chars().all(|c| c.is_ascii_alphanumeric() || ".+-_!".contains(c))
        };
        let name = ecosystem.normalise(name).filter(|_| version.is_none_or(is_plain))?;
        Some(Self { ecosystem, name, version: version.filter(|version| *version != "latest").map(str::to_owned) })
    }

    /// What a launcher would fetch. For a range that is unknown.
    pub fn of(package: &Requirement) -> Option<Self> {
        let (ecosystem, name) = package.lookup()?;
        let is_tag = |wanted: &&str| wanted.len() > 1 && wanted.bytes().all(|byte| byte.is_ascii_lowercase());
        match (package.version(), package.wanted.as_deref()) {
            (None, None) => Self::parse(ecosystem, &name),
            (version, wanted) => Self::parse(ecosystem, &format!("{name}@{}", version.or(wanted.filter(is_tag))?)),
        }
    }

    pub fn of_record(package: &PackageRef) -> Option<Self> {
        Self::of(&package.requirement()?)
    }
}

/// As [`Wanted::parse`] reads it.
impl std::fmt::Display for Wanted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.version.iter().try_for_each(|version| write!(f, "@{version}"))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Release {
    pub version: String,
    /// The publisher's message, when this version is deprecated or yanked.
    pub withdrawn: Option<String>,
    /// The archive's hash as the registry states it: `sha512-BASE64`, `sha256-HEX` or `sha1-HEX`.
    pub integrity: Option<String>,
    pub source: Option<SourceReport>,
    /// Why the archive could not be read.
    pub unread: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct SourceReport {
    /// The version of the rules that read it.
    pub rules: String,
    pub files_read: u32,
    /// Binary and oversized files, and compiled code.
    pub files_unread: u32,
    /// What runs when it is installed, by name.
    pub install_scripts: Vec<String>,
    /// The hosts that its code names, in order. A name is no proof of a connection.
    pub hosts: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
}
