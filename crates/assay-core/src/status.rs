//! What the background jobs tell the site and the terminal about themselves.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Time;

named_enum! {
    /// An outside source of evidence.
    #[non_exhaustive]
    pub enum Source {
        Registry = "registry",
        Endpoints = "endpoints",
        GitHub = "github",
        Npm = "npm",
        NpmDownloads = "npm_downloads",
        PyPi = "pypi",
        PyPiDownloads = "pypi_downloads",
        Osv = "osv",
        NpmArchives = "npm_archives",
        PyPiArchives = "pypi_archives",
        Sandbox = "sandbox",
        Seals = "seals",
    }
}

impl Source {
    pub fn label(self) -> &'static str {
        match self {
            Self::Registry => "Registry",
            Self::Endpoints => "Endpoints",
            Self::GitHub => "GitHub repositories",
            Self::Npm => "npm packages",
            Self::NpmDownloads => "npm downloads",
            Self::PyPi => "PyPI packages",
            Self::PyPiDownloads => "PyPI downloads",
            Self::Osv => "OSV advisories",
            Self::NpmArchives => "npm source",
            Self::PyPiArchives => "PyPI source",
            Self::Sandbox => "Sandbox runs",
            Self::Seals => "Sealed boards",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct SourceStatus {
    #[schema(value_type = Option<String>, format = DateTime)]
    pub succeeded_at: Option<Time>,
    /// Why nothing is new, and what to try.
    pub problem: Option<String>,
    /// Something worth knowing that is not a fault, such as a budget that slows the work.
    pub notice: Option<String>,
    /// The source is not asked again before this.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub paused_until: Option<Time>,
}
