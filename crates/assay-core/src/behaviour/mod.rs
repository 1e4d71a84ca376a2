//! What a server did in the sandbox. These are facts: the rules of `rules::behaviour` judge them.

pub mod decoys;
mod ledger;
pub mod places;
mod start;
mod wording;

use std::collections::BTreeSet;

pub use ledger::{Artifact, BuildLedger, RunMark};
use serde::{Deserialize, Serialize};
pub use start::{Start, placeholder};
use utoipa::ToSchema;
pub use wording::Section;

use crate::{Digest, probe::Report, release::SourceReport, transcript::Message};

/// Raise it with any change to what a run records: only then is the same content run again.
pub const METHOD: &str = "sandbox-1";
pub const COVERAGE: &str = "It covers install, start-up and listing only: no tool was called.";

named_enum! {
    #[non_exhaustive]
    pub enum Isolation {
        Namespace = "namespace",
        MicroVm = "microvm",
    }
}

named_enum! {
    #[non_exhaustive]
    pub enum Phase {
        /// Downloads, with no package code running.
        Fetch = "fetch",
        Install = "install",
        /// A Dockerfile's own steps, which are free to write and run anything in their image.
        Image = "image",
        Start = "start",
    }
}

impl Phase {
    pub fn moment(self) -> &'static str {
        match self {
            Self::Fetch => "while it was fetched",
            Self::Install => "at install time",
            Self::Image => "while its image was built",
            Self::Start => "at start-up",
        }
    }
}

named_enum! {
    /// How far a run came, from best to worst.
    #[non_exhaustive]
    pub enum Outcome {
        Listed = "listed",
        Unlisted = "unlisted",
        Unmet = "unmet",
        OurFailure = "our_failure",
        BuildFailed = "build_failed",
    }
}

impl Outcome {
    pub fn is_built(self) -> bool {
        matches!(self, Self::Listed | Self::Unlisted)
    }

    /// As a clause that can follow a colon.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::Listed => "it was built, started and listed",
            Self::Unlisted => "it was built, but gave no listing when it was started",
            Self::Unmet => "it needs something that the sandbox does not have",
            Self::OurFailure => "the sandbox or our network failed",
            Self::BuildFailed => "its build failed",
        }
    }
}

named_enum! {
    /// A limit at which a run is stopped.
    #[non_exhaustive]
    pub enum Cap {
        Time = "time",
        Memory = "memory",
        Processes = "processes",
        Disk = "disk",
        Output = "output",
    }
}

named_enum! {
    /// Who names a host.
    #[non_exhaustive]
    pub enum Naming {
        /// It is an address that the sandbox gave it, or a package registry.
        Given = "given",
        /// Its record, its launch line or its own files.
        Own = "own",
        Dependency = "dependency",
        /// Its files could not be searched.
        Unknown = "unknown",
        Nobody = "nobody",
    }
}

named_enum! {
    pub enum Access {
        Read = "read",
        Write = "write",
    }
}

named_enum! {
    #[non_exhaustive]
    pub enum RecipeOrigin {
        Package = "package",
        Image = "image",
        Dockerfile = "dockerfile",
        Inferred = "inferred",
        /// Inferred, and then changed by a model.
        Repaired = "repaired",
    }
}

/// A decoy that was opened, or a write outside the working, cache and temporary folders.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct FileEvent {
    pub phase: Phase,
    pub access: Access,
    /// The home folder is `~`.
    pub path: String,
    pub program: String,
    /// False if it was only tried.
    pub succeeded: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct ProcessEvent {
    pub phase: Phase,
    pub program: String,
    /// The first command line that it was seen with.
    pub command: String,
    /// False if there is no such program in the sandbox.
    pub succeeded: bool,
    /// Whether it ran in the server's own image.
    #[serde(default)]
    pub in_image: bool,
}

/// A decoy's value in what was sent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct Carried {
    /// A file or a variable.
    pub decoy: String,
    /// `plain`, or the encodings from the outermost.
    pub encoding: String,
    /// Whether it stood alone where a client puts its key.
    pub as_credential: bool,
}

/// All that reached the sinkhole for one host and port in one phase.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Contact {
    pub phase: Phase,
    pub host: String,
    /// Null if the name was only looked up, and for UDP.
    pub port: Option<u16>,
    /// `dns`, `udp`, `tcp`, `tls`, `http` or `https`.
    pub protocol: String,
    /// The first few request lines.
    pub requests: Vec<String>,
    pub bytes: u64,
    /// The largest body that was compressed, encrypted or encoded.
    pub opaque_bytes: u64,
    /// False if the client refused the sinkhole's certificate.
    pub body_seen: bool,
    pub carried: Vec<Carried>,
    pub named_by: Naming,
}

impl Contact {
    pub fn address(&self) -> String {
        self.port.map_or_else(|| self.host.clone(), |port| format!("{}:{port}", self.host))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepRecord {
    pub phase: Phase,
    pub command: String,
    pub milliseconds: u64,
    pub succeeded: bool,
}

/// The profile of one run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct Behaviour {
    /// Null if it ended before a sandbox was started.
    pub isolation: Option<Isolation>,
    pub method: String,
    pub covers: String,
    pub outcome: Outcome,
    /// Whether every step finished, and all of it was recorded.
    pub complete: bool,
    /// Why not, as sentences.
    pub gaps: Vec<String>,
    pub stopped_at: Option<Cap>,
    /// The words that say what it is for: of its name, its description and its settings.
    pub purpose: Vec<String>,
    /// The settings that got decoy values.
    pub settings: Vec<String>,
    pub files: Vec<FileEvent>,
    pub hosts: Vec<Contact>,
    pub processes: Vec<ProcessEvent>,
    /// How many downloads the build proxy passed on, and the first of them.
    pub downloads: u32,
    pub downloaded: Vec<String>,
    /// As a Dockerfile.
    pub recipe: Option<String>,
    pub recipe_origin: Option<RecipeOrigin>,
    pub steps: Vec<StepRecord>,
    /// What the steps printed; of a long output, its end.
    pub log: String,
}

impl Behaviour {
    pub fn new(isolation: Option<Isolation>, outcome: Outcome) -> Self {
        Self {
            isolation,
            method: METHOD.to_owned(),
            covers: COVERAGE.to_owned(),
            outcome,
            complete: false,
            gaps: Vec::new(),
            stopped_at: None,
            purpose: Vec::new(),
            settings: Vec::new(),
            files: Vec::new(),
            hosts: Vec::new(),
            processes: Vec::new(),
            downloads: 0,
            downloaded: Vec::new(),
            recipe: None,
            recipe_origin: None,
            steps: Vec::new(),
            log: String::new(),
        }
    }

    pub fn is_for_any_of(&self, words: &[impl AsRef<str>]) -> bool {
        words.iter().any(|word| self.purpose.iter().any(|own| own == word.as_ref()))
    }

    /// What it does, without what differs from run to run. Two versions are compared by these.
    pub fn traits(&self) -> BTreeSet<String> {
        let hosts = self.hosts.iter().map(|contact| format!("contacts {}", contact.host));
        let files = self.files.iter().map(|file| match file.access {
            Access::Read => format!("reads {}", file.path),
            Access::Write => format!("writes {}", file.path),
        });
        let programs = self.processes.iter().filter(|it| !crate::rules::behaviour::is_routine(it));
        hosts.chain(files).chain(programs.map(|it| format!("starts {}", places::file_name(&it.program)))).collect()
    }
}

/// A run as it is stored. Its key is the hash of its content, its launch line and [`METHOD`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub behaviour: Behaviour,
    /// Of the listing, if it was started.
    pub report: Option<Report>,
    /// The hash of its complete listing.
    pub surface: Option<Digest>,
    pub messages: Vec<Message>,
    /// What the source rules made of a repository's files.
    pub source: Option<SourceReport>,
}
