//! Tool quality: will an agent pick a server's tools, and call them correctly?

mod breakdown;
mod coherence;
mod cohesiveness;
mod distribution;
mod estimate;
pub mod model;
mod reading;
pub mod rubric;
mod score;
mod tool;

pub use breakdown::{Aspect, Breakdown};
pub use coherence::{Coherence, MissingOperation, Overlap};
pub use distribution::Distribution;
use reading::{Definition, Siblings};
pub use rubric::{Dimension, Flag, Judge, METHOD};
pub use score::{Score, Tier};
use serde::Serialize;
use serde_json::Value;
pub use tool::{Marks, Suggestion, ToolQuality};
use utoipa::ToSchema;

use crate::{record::Profile, surface::field};

/// A server's score on the TDQS rubric. The rules judge's is an estimate.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Quality {
    /// Whose scores `overall` and `definition_quality` come from.
    pub judge: Judge,
    pub method: &'static str,
    pub overall: Score,
    pub tier: Tier,
    pub definition_quality: Score,
    pub coherence: Coherence,
    pub cohesiveness: Breakdown,
    /// Present when a model was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ModelProgress>,
    /// In the order of the listing.
    pub tools: Vec<ToolQuality>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct ModelProgress {
    pub name: String,
    pub prompt: &'static str,
    pub scored: usize,
    /// The tools that it has not scored.
    pub pending: usize,
}

/// What a server says that it is for: in its record, if it has one, and in its handshake.
pub fn stated_purpose(profile: Option<&Profile>, server_info: &Value, instructions: &Value) -> String {
    let recorded = profile.map(|profile| [profile.display_name(), profile.description.clone().unwrap_or_default()]);
    let served =
        ["name", "title", "description"].map(|key| field(server_info, key)).into_iter().chain(instructions.as_str());
    let parts: Vec<_> = recorded.iter().flatten().map(String::as_str).chain(served).collect();
    parts.join(". ")
}

/// The rules judge's score. A server with no tools has none.
pub fn assess(tools: &[Value], purpose: &str) -> Option<Quality> {
    assess_by(tools, purpose, None)
}

/// The score by the model `name`, which gave `marks`, one for each tool. A tool without any keeps the rules judge's
/// score, and so does the whole server until enough tools have the model's.
pub fn assess_with_model(tools: &[Value], purpose: &str, name: &str, marks: Vec<Option<Marks>>) -> Option<Quality> {
    assess_by(tools, purpose, Some((name, marks)))
}

fn assess_by(tools: &[Value], purpose: &str, model: Option<(&str, Vec<Option<Marks>>)>) -> Option<Quality> {
    let definitions: Vec<_> = tools.iter().map(Definition::read).collect();
    let siblings = Siblings::of(&definitions);
    let estimated =
        definitions.iter().map(|tool| ToolQuality::new(tool, Judge::Rules, estimate::marks(tool, &siblings)));
    let (mut judged, mut judge, mut progress): (Vec<_>, _, _) = (estimated.collect(), Judge::Rules, None);
    let scores_by = |judged: &[ToolQuality], judge| -> Vec<_> {
        judged.iter().filter(|tool| tool.judge == judge).map(|tool| tool.score).collect()
    };
    let mut definition_quality = rubric::definition_quality(&scores_by(&judged, Judge::Rules), tools.len())?;
    if let Some((name, marks)) = model {
        let marks = marks.into_iter().chain(std::iter::repeat(None));
        for ((own, tool), marks) in judged.iter_mut().zip(&definitions).zip(marks) {
            match marks.or(tool.prose.text.is_empty().then(Marks::default)) {
                Some(marks) => *own = ToolQuality::new(tool, Judge::Model, marks),
                None => own.flags.push(Flag::Pending),
            }
        }
        let scores = scores_by(&judged, Judge::Model);
        if let Some(by_model) = rubric::definition_quality(&scores, tools.len()) {
            (judge, definition_quality) = (Judge::Model, by_model);
        }
        let (name, scored) = (name.to_owned(), scores.len());
        progress = Some(ModelProgress { name, prompt: model::PROMPT_VERSION, scored, pending: tools.len() - scored });
    }
    let coherence = coherence::assess(&siblings);
    let overall = rubric::overall(definition_quality, coherence.breakdown.score);
    Some(Quality {
        judge,
        method: METHOD,
        overall,
        tier: overall.tier(),
        definition_quality,
        coherence,
        cohesiveness: cohesiveness::assess(&definitions, purpose),
        model: progress,
        tools: judged,
    })
}
