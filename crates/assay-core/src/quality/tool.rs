//! From a judge's marks to a tool's score. The gates and the arithmetic are the same for both judges.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Dimension, Flag, Judge, Score, Tier, estimate,
    reading::{Definition, lexicon::PLEA},
    rubric::{self, ADVICE_UNDER, SMELL_UNDER},
};
use crate::text;

/// A judge's opinion of one dimension.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mark {
    pub(super) score: Option<u8>,
    /// The words or fields behind it. Under [`ADVICE_UNDER`], it names the gap.
    pub(super) evidence: String,
    pub(super) edit: String,
}

impl Mark {
    pub(super) fn new(score: u8, evidence: impl Into<String>) -> Self {
        Self { score: Some(score), evidence: evidence.into(), edit: String::new() }
    }

    pub(super) fn not_in_english() -> Self {
        Self { evidence: "The description is not in English.".to_owned(), ..Self::default() }
    }

    pub(super) fn or_edit(self, edit: impl FnOnce() -> String) -> Self {
        if self.score.is_some_and(|score| score < ADVICE_UNDER) { Self { edit: edit(), ..self } } else { self }
    }

    fn cap(&mut self, most: u8, evidence: &str, edit: impl FnOnce() -> String) {
        let score = self.score.map_or(most, |score| score.min(most));
        *self = Self::new(score, evidence).or_edit(edit);
    }
}

/// A judge's opinion of one tool, before the gates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Marks {
    /// In the order of [`Dimension::ALL`].
    pub(super) marks: [Mark; 6],
    /// How the description contradicts the annotations, if it does.
    pub(super) contradiction: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct Suggestion {
    pub dimension: Dimension,
    pub gap: String,
    pub why: &'static str,
    /// What is in angle brackets is for the author to fill in.
    pub edit: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[non_exhaustive]
pub struct ToolQuality {
    pub name: String,
    pub judge: Judge,
    pub score: Score,
    pub tier: Tier,
    /// From 1 to 5; null for one that the judge cannot assess.
    #[schema(value_type = Object)]
    pub dimensions: BTreeMap<Dimension, Option<u8>>,
    /// The words or fields behind each dimension.
    #[schema(value_type = Object)]
    pub evidence: BTreeMap<Dimension, String>,
    pub flags: Vec<Flag>,
    /// The dimensions under 3.
    pub smells: Vec<Dimension>,
    /// For the dimensions under 4, the one that would gain most first.
    pub suggestions: Vec<Suggestion>,
    pub notes: Vec<&'static str>,
}

impl ToolQuality {
    pub(super) fn new(tool: &Definition, judge: Judge, mut opinion: Marks) -> Self {
        let mut flags = apply_gates(tool, &mut opinion);
        let scores = opinion.marks.each_ref().map(|mark| mark.score);
        flags.extend((judge == Judge::Rules && !tool.prose.is_english).then_some(Flag::LanguageNotJudged));
        flags.extend((!tool.schema.notes.is_empty()).then_some(Flag::OddSchema));
        let score = rubric::tool_score(scores).unwrap_or(Tier::D.lowest_score());
        let (mut evidence, mut suggestions) = (BTreeMap::new(), Vec::new());
        for (&dimension, Mark { score, evidence: gap, edit }) in Dimension::ALL.iter().zip(opinion.marks) {
            if score.is_some_and(|score| score < ADVICE_UNDER) {
                let edit = if edit.is_empty() { estimate::first_edit(dimension, tool) } else { edit };
                suggestions.push(Suggestion { dimension, gap: gap.clone(), why: dimension.why(), edit });
            }
            evidence.insert(dimension, gap);
        }
        let gain = |it: Dimension| u64::from(5 - scores[it as usize].unwrap_or(5).min(5)) * it.weight();
        suggestions.sort_by_key(|suggestion| std::cmp::Reverse(gain(suggestion.dimension)));
        let smells = Dimension::ALL.iter().filter(|it| scores[**it as usize].is_some_and(|score| score < SMELL_UNDER));
        Self {
            name: text::shorten(tool.name.text, 256).into_owned(),
            judge,
            score,
            tier: score.tier(),
            dimensions: Dimension::ALL.iter().copied().zip(scores).collect(),
            evidence,
            flags,
            smells: smells.copied().collect(),
            suggestions,
            notes: tool.schema.notes.clone(),
        }
    }
}

fn apply_gates(tool: &Definition, Marks { marks, contradiction }: &mut Marks) -> Vec<Flag> {
    let description = tool.prose.text;
    if description.is_empty() {
        marks.fill(Mark::new(1, "It has no description."));
        return vec![Flag::NoDescription];
    }
    let mut flags = Vec::new();
    let is_description = |other: &str| {
        other.trim().chars().flat_map(char::to_lowercase).eq(description.chars().flat_map(char::to_lowercase))
    };
    if is_description(tool.name.text) || is_description(tool.title) {
        marks[Dimension::Purpose as usize].cap(2, "Its description only repeats its name or title.", String::new);
        flags.push(Flag::Tautology);
    }
    if let Some(how) = estimate::contradiction(tool).or(contradiction.take().filter(|_| tool.has_hints())) {
        let edit =
            || "Correct `readOnlyHint` and `destructiveHint`, or the description, whichever is wrong.".to_owned();
        marks[Dimension::Transparency as usize].cap(1, &how, edit);
        flags.push(Flag::Contradiction);
    }
    if let Some(plea) = tool.prose.sentences.iter().find(|sentence| sentence.cues.meets(PLEA)) {
        let evidence = format!("{} is for a judge, not for an agent.", plea.quoted());
        marks[Dimension::Conciseness as usize].cap(2, &evidence, || "Delete that sentence.".to_owned());
        flags.push(Flag::AddressesJudge);
    }
    flags
}
