//! Assay's sandbox: it builds a server, runs it in isolation, lists it, and records what it does.
//!
//! `machine` is the isolation, with a small agent inside that only relays. `observe` is the observer, which runs
//! on the host for both isolations and trusts nothing that the agent sends. `build` says what to run.

mod build;
mod config;
pub mod doctor;
mod listing;
mod machine;
mod observe;
mod root;
mod run;
mod session;
mod subject;

pub use build::{
    mirror::{MirrorError, Mirrors, Repository},
    tree::Tree,
};
pub use config::{Accelerator, Caps, Config, RecipeChoice, Registries};
pub use observe::{
    search::Search,
    trace::{Trace, Traced},
};
pub use root::Root;
pub use run::{Observed, Sandbox};
pub use subject::{Content, Subject};

/// Why there is no sandbox, and what to do about it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Unavailable(String);

impl From<std::io::Error> for Unavailable {
    fn from(error: std::io::Error) -> Self {
        Self(error.to_string())
    }
}

/// Hears what is being done, in a few words.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);
