use std::{path::PathBuf, time::Duration};

use assay_core::behaviour::Isolation;
use assay_probe::sources::model;
use url::Url;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Accelerator {
    /// KVM if a guest boots with it.
    #[default]
    Auto,
    Kvm,
    Emulation,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RecipeChoice {
    /// Its Dockerfile, and if that cannot be built, an inferred recipe.
    #[default]
    Auto,
    Dockerfile,
    Inferred,
}

#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Caps {
    /// For all the steps of a build.
    pub build_time: Duration,
    /// From its start to the end of its listing.
    pub start_time: Duration,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
    /// Threads count too.
    pub processes: u32,
    /// What one step may print.
    pub output_bytes: u64,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            build_time: Duration::from_secs(600),
            start_time: Duration::from_secs(60),
            memory_bytes: 2 << 30,
            disk_bytes: 4 << 30,
            processes: 512,
            output_bytes: 128 << 20,
        }
    }
}

/// The user's own package registries.
#[derive(Debug, Clone, Default)]
pub struct Registries {
    pub npm: Option<Url>,
    pub pypi: Option<Url>,
}

#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Config {
    /// Where the root filesystem and the guest image are kept.
    pub folder: PathBuf,
    /// Without one, `microvm` for a Dockerfile and when `is_public`, and else `namespace` where there is one.
    pub isolation: Option<Isolation>,
    pub is_public: bool,
    pub accelerator: Accelerator,
    pub recipe: RecipeChoice,
    pub caps: Caps,
    /// How long a server is watched after its listing.
    pub linger: Duration,
    /// Without one, the archive that this machine's apt uses, or else the default of the tool that builds the root.
    pub debian_mirror: Option<Url>,
    /// Further hosts from which a build may download.
    pub build_hosts: Vec<String>,
    /// Further registries from which base images may come.
    pub image_registries: Vec<String>,
    /// It repairs inferred recipes.
    pub model: Option<model::Config>,
}
