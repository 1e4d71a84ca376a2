//! The options of drift: the lockfile, the gate, the second client and the webhooks.

use std::path::PathBuf;

use anyhow::{anyhow, bail};
use assay_core::{UnknownName, drift::DriftClass};
use assay_jobs::alerts::{Alerts, Shape, Signer};
use assay_probe::mcp::DEFAULT_SECOND_CLIENT;
use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Drift")]
pub(crate) struct DriftSettings {
    /// The least drift that gives exit code 1: volatile, text, additive, breaking, sensitive, injection or never
    #[arg(long, global = true, env = "ASSAY_FAIL_ON_DRIFT", value_name = "CLASS", default_value = "text", value_parser = threshold)]
    fail_on_drift: DriftClass,
    /// The lockfile [default: assay.lock, here or above in this repository]
    #[arg(long, global = true, env = "ASSAY_LOCKFILE", value_name = "FILE")]
    pub(crate) lockfile: Option<PathBuf>,
    /// The name in the handshake when a server is listed as a second client
    #[arg(long, global = true, env = "ASSAY_SECOND_CLIENT", value_name = "NAME", default_value = DEFAULT_SECOND_CLIENT, hide_short_help = true)]
    pub(crate) second_client: String,
    /// Where to post the drift, new findings and changes of state of watched servers, as JSON; repeatable
    #[arg(
        long,
        global = true,
        env = "ASSAY_WEBHOOK",
        value_name = "URL",
        value_delimiter = ' ',
        hide_env_values = true,
        hide_short_help = true
    )]
    webhook: Vec<String>,
    /// The same, in the shape of Slack's incoming webhooks; repeatable
    #[arg(
        long,
        global = true,
        env = "ASSAY_SLACK_WEBHOOK",
        value_name = "URL",
        value_delimiter = ' ',
        hide_env_values = true,
        hide_short_help = true
    )]
    slack_webhook: Vec<String>,
    /// The key that webhooks are signed with: 16 characters or more, or whsec_ and Base64
    #[arg(
        long,
        global = true,
        env = "ASSAY_WEBHOOK_SECRET",
        value_name = "KEY",
        hide_env_values = true,
        hide_short_help = true
    )]
    webhook_secret: Option<String>,
}

/// `none` stands for never.
fn threshold(text: &str) -> Result<DriftClass, UnknownName> {
    if text.eq_ignore_ascii_case("never") { Ok(DriftClass::None) } else { text.parse() }
}

impl DriftSettings {
    pub(crate) fn fails_on(&self, class: DriftClass) -> bool {
        self.fail_on_drift != DriftClass::None && class >= self.fail_on_drift
    }

    /// The addresses are parsed here, since clap's errors would quote them, and they are often keys.
    pub(super) fn alerts(&self) -> anyhow::Result<Alerts> {
        let mut alerts = Alerts::default();
        for (option, texts, shape) in
            [("--webhook", &self.webhook, Shape::Json), ("--slack-webhook", &self.slack_webhook, Shape::Slack)]
        {
            for text in texts.iter().filter(|text| !text.is_empty()) {
                let url =
                    assay_core::web_url(text).ok_or_else(|| anyhow!("{option}: expected an http or https URL"))?;
                alerts.webhooks.push((url, shape));
            }
        }
        let secret = self.webhook_secret.as_deref().filter(|secret| !secret.is_empty());
        alerts.signer = secret.map(Signer::new).transpose().map_err(|why| anyhow!("--webhook-secret: {why}"))?;
        if alerts.signer.is_none() && alerts.webhooks.iter().any(|(_, shape)| *shape == Shape::Json) {
            bail!("--webhook needs --webhook-secret to sign with; `openssl rand -hex 32` makes one");
        }
        Ok(alerts)
    }
}
