//! The lockfile: what was approved of each configured server.

mod invocation;
mod line;
mod variables;

use std::{fs, io, path::Path};

use assay_core::{json, surface::Surface};
pub use invocation::{Invocation, Route};
pub use line::LaunchLine;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use variables::Variables;

use crate::{SourceText, atomic};

pub const FILE_NAME: &str = "assay.lock";
const VERSION: u64 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lockfile {
    lockfile_version: u64,
    pub servers: Vec<Locked>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Locked {
    pub name: String,
    /// The path of its config, from the repository's root.
    pub config: String,
    /// The project that it is for, in a file that has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// Its entry as written, with secrets masked.
    pub launch: Value,
    /// A slow hash of what is masked there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masked: Option<String>,
    /// Whether nothing more is pinned, and it is never started.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub launch_only: bool,
    /// Whether it was listed in the sandbox, with decoys for its keys.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<LockedPackage>,
    /// Enough of a hash of the credentials that it was listed with to tell them from others, and too little to test a guess.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol_version: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub surface: Option<Surface>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct LockedPackage {
    /// `npm:NAME` or `pypi:NAME`.
    pub package: String,
    /// Null if the registry does not have it.
    pub version: Option<String>,
    pub integrity: Option<String>,
}

impl Locked {
    /// What tells it from the others, and sorts them.
    pub fn key(&self) -> (&str, Option<&str>, &str) {
        (&self.config, self.project.as_deref(), &self.name)
    }
}

impl Default for Lockfile {
    fn default() -> Self {
        Self { lockfile_version: VERSION, servers: Vec::new() }
    }
}

impl Lockfile {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> io::Result<Option<Self>> {
        match fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            bytes => Self::parse(SourceText::decode(&bytes?).as_str()).map(Some).map_err(io::Error::other),
        }
    }

    fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            lockfile_version: u64,
        }
        let damaged = |cause: &dyn std::fmt::Display| {
            let cause = assay_core::secrets::masked(&cause.to_string());
            format!("it is damaged: {cause}. Restore it from version control, or delete it and lock again")
        };
        if let Some(line) = text.lines().position(|line| line.starts_with("<<<<<<<")) {
            return Err(damaged(&format!("line {} begins an unresolved merge conflict", line + 1)));
        }
        if text.trim().is_empty() {
            return Err(damaged(&"it is empty"));
        }
        match json::parse::<Head>(text).map_err(|error| damaged(&error))?.lockfile_version {
            VERSION => {}
            0 => return Err(damaged(&"there is no version 0")),
            newer => {
                return Err(format!("it is of version {newer}, from a newer Assay; this one reads version {VERSION}"));
            }
        }
        let mut lockfile: Self = json::parse(text).map_err(|error| damaged(&error))?;
        lockfile.servers.sort_by(|a, b| a.key().cmp(&b.key()));
        match lockfile.servers.windows(2).find(|pair| pair[0].key() == pair[1].key()) {
            Some(pair) => Err(damaged(&format!("it has the server `{}` twice", pair[0].name))),
            None => Ok(lockfile),
        }
    }

    /// The same content always gives the same bytes.
    pub fn write(&self, path: &Path) -> io::Result<()> {
        let mut sorted = self.clone();
        sorted.servers.sort_by(|a, b| a.key().cmp(&b.key()));
        sorted.servers.iter_mut().filter_map(|server| server.surface.as_mut()).for_each(make_reviewable);
        let mut bytes = Vec::new();
        json::write_pretty(&mut bytes, &sorted)?;
        atomic::write(path, &bytes)
    }
}

/// In canonical order, but with each item's name first.
fn make_reviewable(surface: &mut Surface) {
    *surface = surface.in_canonical_order();
    for fields in surface.values_mut().filter_map(Value::as_object_mut) {
        if let Some(name) = fields.shift_remove("name") {
            fields.shift_insert(0, "name".to_owned(), name);
        }
    }
}
