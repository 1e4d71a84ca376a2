//! The options of the sealed boards.

use std::path::PathBuf;

use assay_probe::sources::docker_hub;
use clap::Args;
use url::Url;

use super::web_url;

#[derive(Args)]
#[command(next_help_heading = "Boards")]
pub(super) struct SealSettings {
    /// The private key that signs the log [default: log.key in the data folder, made by the first seal]
    #[arg(long, global = true, env = "ASSAY_LOG_KEY", value_name = "FILE", hide_short_help = true)]
    pub(super) log_key: Option<PathBuf>,
    /// The name that a new key and an export get [default: from --base-url, or else a random one]
    #[arg(long, global = true, env = "ASSAY_LOG_NAME", value_name = "NAME", hide_short_help = true)]
    pub(super) log_name: Option<String>,
    /// A further catalog for the Adoption Index, as --registry takes one; repeatable
    #[arg(
        long,
        global = true,
        env = "ASSAY_CATALOG",
        value_name = "URL|FILE",
        hide_env_values = true,
        hide_short_help = true
    )]
    pub(super) catalog: Vec<String>,
    /// Docker Hub's web API, for pull counts
    #[arg(long, global = true, env = "ASSAY_DOCKER_HUB_URL", value_name = "URL", default_value = docker_hub::API, value_parser = web_url, hide_short_help = true)]
    pub(super) docker_hub_url: Url,
}
