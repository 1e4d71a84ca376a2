//! The options of the sandbox.

use std::{path::PathBuf, time::Duration};

use assay_core::behaviour::Isolation;
use assay_jobs::Sandboxing;
use assay_sandbox::{Accelerator, Caps, RecipeChoice};
use clap::{Args, ValueEnum, builder::BoolishValueParser};
use etcetera::BaseStrategy;
use url::Url;

use super::{positive, web_url};

#[derive(Debug, Clone, Copy, ValueEnum)]
enum IsolationChoice {
    /// microvm for a Dockerfile and on a public instance, else namespace
    Auto,
    Namespace,
    Microvm,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum AcceleratorChoice {
    Auto,
    Kvm,
    Emulation,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
enum Recipe {
    /// Its Dockerfile, and if that gives no listing, an inferred recipe
    Auto,
    Dockerfile,
    Inferred,
}

#[derive(Args)]
#[command(next_help_heading = "Sandbox")]
pub(crate) struct SandboxSettings {
    /// Let the schedule build and run every package and source-only server
    #[arg(long, global = true, env = "ASSAY_SANDBOX", value_parser = BoolishValueParser::new())]
    sandbox: bool,
    /// What a server runs in
    #[arg(long, global = true, env = "ASSAY_ISOLATION", value_enum, ignore_case = true, default_value = "auto")]
    isolation: IsolationChoice,
    /// The folder of the root filesystem and the guest image [default: "assay/sandbox" in your cache folder]
    #[arg(long, global = true, env = "ASSAY_SANDBOX_ROOT", value_name = "DIR", hide_short_help = true)]
    sandbox_root: Option<PathBuf>,
    /// How the microvm runs
    #[arg(
        long,
        global = true,
        env = "ASSAY_ACCELERATOR",
        value_enum,
        ignore_case = true,
        default_value = "auto",
        hide_short_help = true
    )]
    accelerator: AcceleratorChoice,
    /// How a repository or a folder is built
    #[arg(
        long,
        global = true,
        env = "ASSAY_RECIPE",
        value_enum,
        ignore_case = true,
        default_value = "auto",
        hide_short_help = true
    )]
    recipe: Recipe,
    /// Runs in progress at once
    #[arg(long, global = true, env = "ASSAY_SANDBOX_CONCURRENCY", value_name = "N", default_value = "1", value_parser = clap::value_parser!(u16).range(1..=256), hide_short_help = true)]
    sandbox_concurrency: u16,
    /// The time for all the steps of a build
    #[arg(long, global = true, env = "ASSAY_BUILD_TIMEOUT", value_name = "SECONDS", default_value_t = Caps::default().build_time.as_secs_f64(), value_parser = positive, hide_short_help = true)]
    build_timeout: f64,
    /// The time for a server to start and be listed
    #[arg(long, global = true, env = "ASSAY_START_TIMEOUT", value_name = "SECONDS", default_value_t = Caps::default().start_time.as_secs_f64(), value_parser = positive, hide_short_help = true)]
    start_timeout: f64,
    /// How long a server is watched after its listing
    #[arg(long, global = true, env = "ASSAY_LINGER", value_name = "SECONDS", default_value = "0.5", value_parser = positive, hide_short_help = true)]
    linger: f64,
    /// Memory for one run
    #[arg(long, global = true, env = "ASSAY_SANDBOX_MEMORY", value_name = "MIB", default_value_t = Caps::default().memory_bytes >> 20, value_parser = megabytes(), hide_short_help = true)]
    sandbox_memory: u64,
    /// Files for one run. They are held in memory too
    #[arg(long, global = true, env = "ASSAY_SANDBOX_DISK", value_name = "MIB", default_value_t = Caps::default().disk_bytes >> 20, value_parser = megabytes(), hide_short_help = true)]
    sandbox_disk: u64,
    /// Processes and threads for one run
    #[arg(long, global = true, env = "ASSAY_SANDBOX_PROCESSES", value_name = "N", default_value_t = Caps::default().processes, value_parser = clap::value_parser!(u32).range(32..=100_000), hide_short_help = true)]
    sandbox_processes: u32,
    /// Disk for the mirrors of all repositories
    #[arg(long, global = true, env = "ASSAY_MIRROR_QUOTA", value_name = "MIB", default_value = "10240", value_parser = megabytes(), hide_short_help = true)]
    mirror_quota: u64,
    /// A further host from which a build may download; repeatable
    #[arg(long, global = true, env = "ASSAY_BUILD_HOST", value_name = "HOST", value_delimiter = ',', value_parser = super::domain, hide_short_help = true)]
    build_host: Vec<String>,
    /// A further registry from which images may come, as HOST[:PORT]; repeatable
    #[arg(long, global = true, env = "ASSAY_IMAGE_REGISTRY", value_name = "HOST", value_delimiter = ',', value_parser = image_registry, hide_short_help = true)]
    image_registry: Vec<String>,
    /// The Debian archive that the root is built from [default: the one that your apt uses]
    #[arg(long, global = true, env = "ASSAY_DEBIAN_MIRROR", value_name = "URL", value_parser = web_url, hide_env_values = true, hide_short_help = true)]
    debian_mirror: Option<Url>,
    /// The secret of GitHub's push webhook, at /api/v1/webhooks/github
    #[arg(
        long,
        global = true,
        env = "ASSAY_GITHUB_WEBHOOK_SECRET",
        value_name = "SECRET",
        hide_env_values = true,
        hide_short_help = true
    )]
    pub(super) github_webhook_secret: Option<String>,
}

fn megabytes() -> clap::builder::RangedU64ValueParser {
    clap::value_parser!(u64).range(1..=1 << 30)
}

fn image_registry(text: &str) -> Result<String, &'static str> {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ".:-".contains(c));
    is_plain.then(|| text.to_ascii_lowercase()).ok_or("expected a host, with its port if it has one")
}

impl SandboxSettings {
    pub(super) fn config(&self) -> Sandboxing {
        let mut all = Sandboxing::default();
        (all.is_scheduled, all.concurrency) = (self.sandbox, self.sandbox_concurrency.into());
        all.mirror_quota_bytes = self.mirror_quota << 20;
        let config = &mut all.sandbox;
        let usual = etcetera::choose_base_strategy().map(|folders| folders.cache_dir().join("assay").join("sandbox"));
        config.folder = self.sandbox_root.clone().or(usual.ok()).unwrap_or_else(|| "assay-sandbox".into());
        config.isolation = match self.isolation {
            IsolationChoice::Auto => None,
            IsolationChoice::Namespace => Some(Isolation::Namespace),
            IsolationChoice::Microvm => Some(Isolation::MicroVm),
        };
        config.accelerator = match self.accelerator {
            AcceleratorChoice::Auto => Accelerator::Auto,
            AcceleratorChoice::Kvm => Accelerator::Kvm,
            AcceleratorChoice::Emulation => Accelerator::Emulation,
        };
        config.recipe = match self.recipe {
            Recipe::Auto => RecipeChoice::Auto,
            Recipe::Dockerfile => RecipeChoice::Dockerfile,
            Recipe::Inferred => RecipeChoice::Inferred,
        };
        [config.caps.build_time, config.caps.start_time, config.linger] =
            [self.build_timeout, self.start_timeout, self.linger].map(Duration::from_secs_f64);
        (config.caps.memory_bytes, config.caps.disk_bytes) = (self.sandbox_memory << 20, self.sandbox_disk << 20);
        config.caps.processes = self.sandbox_processes;
        (config.build_hosts, config.image_registries) = (self.build_host.clone(), self.image_registry.clone());
        config.debian_mirror.clone_from(&self.debian_mirror);
        all
    }
}
