//! The package registries that this user's own npm, pip and apt are set to use, so that Assay goes through
//! the same mirror as everything else on the machine.

use std::{process::Stdio, time::Duration};

use assay_core::web_url;
use tokio::process::Command;
use url::Url;

pub async fn npm_registry() -> Option<Url> {
    if let Some(url) = from_environment(&["npm_config_registry", "NPM_CONFIG_REGISTRY"]) {
        return Some(url);
    }
    let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
    web_url(&output(npm, &["config", "get", "registry", "--no-update-notifier"]).await?)
}

pub async fn pypi_index() -> Option<Url> {
    if let Some(url) = from_environment(&["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"]) {
        return Some(url);
    }
    for pip in ["pip3", "pip"] {
        // With nothing configured, only pip's help says which index it would use. It is slow to start, so both are asked.
        let (configured, help) =
            tokio::join!(output(pip, &["config", "get", "global.index-url"]), output(pip, &["download", "--help"]));
        if let Some(url) = configured.as_deref().and_then(web_url) {
            return Some(url);
        }
        if let Some(help) = help {
            let unwrapped: String = help.split_whitespace().collect();
            let (_, option) = unwrapped.split_once("-i,--index-url")?;
            return web_url(option.split_once("(default")?.1.split_once(')')?.0);
        }
    }
    None
}

/// The Debian archive that this machine's apt uses, if it uses one.
pub async fn debian_mirror() -> Option<Url> {
    let arguments = ["indextargets", "--format", "$(REPO_URI)", "Origin: Debian", "Label: Debian"];
    output("apt-get", &arguments).await?.lines().find_map(web_url)
}

fn from_environment(names: &[&str]) -> Option<Url> {
    names.iter().find_map(|name| web_url(&std::env::var(name).ok()?))
}

async fn output(program: &str, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(Duration::from_secs(20), command.output()).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
