//! Scoring a check's tools, and keeping what a model said of them for the next run.

use std::{fs, path::PathBuf};

use assay_core::{
    json,
    quality::{self, Flag, Marks, Quality, model::cache_key, rubric::LEAST_PERCENT_SCORED},
    surface::definition_hash,
    text::counted,
};
use assay_probe::sources::model::{Config, Model};
use futures::StreamExt;
use serde_json::Value;

use super::{report::CheckReport, tokens::ContextTokens};
use crate::{
    Exit,
    settings::{JudgeChoice, Settings},
    terminal::{self, STATUS_LINE},
};

/// A listing that broke off gets no score: the missing tools could be the worst.
pub(super) async fn add_quality(
    settings: &Settings,
    model: Option<&Config>,
    report: &mut CheckReport,
) -> anyhow::Result<()> {
    let Some(tools) =
        report.tools.as_deref().filter(|_| !report.partial && settings.quality.judge != Some(JudgeChoice::None))
    else {
        return Ok(());
    };
    let purpose = quality::stated_purpose(report.profile.as_ref(), &report.server_info, &report.instructions);
    report.quality = match model {
        Some(config) => quality::assess_with_model(tools, &purpose, &config.name, ask(settings, config, tools).await?),
        None => quality::assess(tools, &purpose),
    };
    report.context_tokens = Some(ContextTokens::of(tools, &report.instructions));
    Ok(())
}

async fn ask(settings: &Settings, config: &Config, tools: &[Value]) -> anyhow::Result<Vec<Option<Marks>>> {
    let cache = Cache { folder: settings.model_cache()?, model: &config.name };
    let mut known: Vec<_> = tools.iter().map(|tool| cache.read(tool)).collect();
    let (model, mut unkept) = (Model::new(&settings.net()?, config, 0), None);
    let mut answers = model.judge(tools, &known, usize::MAX);
    STATUS_LINE.set_message("Asking the model");
    while let Some((index, marks)) = answers.next().await {
        let Some(marks) = marks else { continue };
        unkept = cache.write(&tools[index], &marks).err().or(unkept);
        let copies = known.iter_mut().zip(tools).filter(|(_, tool)| {
            tool["name"] == tools[index]["name"] && definition_hash(tool) == definition_hash(&tools[index])
        });
        copies.for_each(|(known, _)| *known = Some(marks.clone()));
        let done = known.iter().flatten().count();
        STATUS_LINE.set_message(format!("Asking the model: {done} of {}", counted(tools.len() as u64, "tool")));
    }
    if let Some(error) = unkept {
        terminal::warn(&format!("the model's answers cannot be kept in {}: {error}", cache.folder.display()));
    }
    if let Some(problem) = model.progress().problem {
        terminal::warn(&format!("the model left tools pending, and the rules judge's scores stand in: {problem}"));
    }
    Ok(known)
}

/// A file for each answer. One that was cut short does not parse, and is asked for again.
struct Cache<'a> {
    folder: PathBuf,
    model: &'a str,
}

impl Cache<'_> {
    fn file(&self, tool: &Value) -> PathBuf {
        self.folder.join(format!("{}.json", cache_key(tool, self.model)))
    }

    fn read(&self, tool: &Value) -> Option<Marks> {
        serde_json::from_slice(&fs::read(self.file(tool)).ok()?).ok()
    }

    fn write(&self, tool: &Value, marks: &Marks) -> std::io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        fs::write(self.file(tool), json::compact(marks))
    }
}

/// The exit code that `--min-quality` asks for, with its cause. A score that is missing never passes.
pub(super) fn gate(settings: &Settings, quality: Option<&Quality>) -> Option<(Exit, String)> {
    let least = settings.quality.min_quality?;
    let unobserved = |why: &str| Some((Exit::Unobserved, format!("--min-quality cannot pass: {why}")));
    let Some(Quality { overall, tools, .. }) = quality else { return unobserved("no tools were scored") };
    let flagged = |flag| tools.iter().filter(|tool| tool.flags.contains(&flag)).count();
    if flagged(Flag::Pending) > 0 {
        return unobserved("the model's score is pending");
    }
    if (tools.len() - flagged(Flag::LanguageNotJudged)) * 100 < tools.len() * LEAST_PERCENT_SCORED {
        return unobserved("the rules judge reads only English; set --model-url and --model");
    }
    (*overall < least).then(|| (Exit::SubjectFailed, format!("the quality, {overall}, is under --min-quality {least}")))
}
