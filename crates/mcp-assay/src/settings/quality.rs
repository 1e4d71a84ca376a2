//! The options of tool quality: the judge, the gate and the model.

use std::time::Duration;

use anyhow::{Context as _, bail};
use assay_core::quality::Score;
use assay_probe::sources::model;
use clap::{Args, ValueEnum, builder::BoolishValueParser};

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum JudgeChoice {
    /// Offline, and the same every time
    Rules,
    Model,
    /// No quality score and no token count
    None,
}

#[derive(Args)]
#[command(next_help_heading = "Quality")]
pub(crate) struct QualitySettings {
    /// Who scores the tools in `check` [default: model if --model-url is set, else rules]
    #[arg(long, global = true, env = "ASSAY_JUDGE", value_enum, ignore_case = true)]
    pub(crate) judge: Option<JudgeChoice>,
    /// In `check`, exit 1 when the overall quality is under this score (1.0 to 5.0) or tier
    #[arg(long, global = true, env = "ASSAY_MIN_QUALITY", value_name = "SCORE")]
    pub(crate) min_quality: Option<Score>,
    /// An OpenAI-compatible API to judge with, such as http://localhost:8080/v1
    #[arg(
        long,
        global = true,
        env = "ASSAY_MODEL_URL",
        value_name = "URL",
        hide_env_values = true,
        hide_short_help = true
    )]
    model_url: Option<String>,
    /// The model's name there
    #[arg(long, global = true, env = "ASSAY_MODEL", value_name = "NAME", hide_short_help = true)]
    model: Option<String>,
    /// Its API key
    #[arg(
        long,
        global = true,
        env = "ASSAY_MODEL_KEY",
        value_name = "KEY",
        hide_env_values = true,
        hide_short_help = true
    )]
    model_key: Option<String>,
    /// The most requests to the model: in one `check`, or in a day on an instance
    #[arg(
        long,
        global = true,
        env = "ASSAY_MODEL_BUDGET",
        value_name = "N",
        default_value = "500",
        hide_short_help = true
    )]
    model_budget: u64,
    /// Requests to the model at once
    #[arg(long, global = true, env = "ASSAY_MODEL_CONCURRENCY", value_name = "N", default_value = "4", value_parser = clap::value_parser!(u16).range(1..=256), hide_short_help = true)]
    model_concurrency: u16,
    /// The time for one of them
    #[arg(long, global = true, env = "ASSAY_MODEL_TIMEOUT", value_name = "SECONDS", default_value = "120", value_parser = super::positive, hide_short_help = true)]
    model_timeout: f64,
    /// Let an instance send the tools of private servers to the model too
    #[arg(long, global = true, env = "ASSAY_MODEL_PRIVATE", value_parser = BoolishValueParser::new(), hide_short_help = true)]
    model_private: bool,
}

impl QualitySettings {
    /// The model to ask, if there is one. Its address is parsed here, since clap's errors would quote it.
    pub(crate) fn model(&self) -> anyhow::Result<Option<model::Config>> {
        // CI sets a missing secret to nothing.
        let given =
            |value: &Option<String>| value.as_deref().map(str::trim).filter(|it| !it.is_empty()).map(str::to_owned);
        let (url, name) = match (self.judge, given(&self.model_url), given(&self.model)) {
            (Some(JudgeChoice::Rules | JudgeChoice::None), ..) | (None, None, None) => return Ok(None),
            (_, Some(url), Some(name)) => (url, name),
            _ => bail!("the model judge needs both --model-url and --model; --judge rules does without"),
        };
        let url = assay_core::web_url(&url).context("--model-url: expected an http or https URL")?;
        let mut config = model::Config::new(url, &name);
        config.key = given(&self.model_key);
        config.budget = self.model_budget;
        config.concurrency = self.model_concurrency.into();
        config.timeout = Duration::from_secs_f64(self.model_timeout);
        config.sees_private = self.model_private;
        Ok(Some(config))
    }
}
