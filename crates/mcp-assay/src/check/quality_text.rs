//! A check's quality scores for people: the set as a whole, then the worst tools with their edits.

use std::fmt::Write as _;

use anstyle::Style;
use assay_core::{
    quality::{Breakdown, Flag, Judge, Quality, Tier, ToolQuality, rubric::ADVICE_UNDER},
    text::{counted, one_line},
};

use super::text::without_tokens;
use crate::terminal::{BAD, BOLD, CAUTION, DIM, GOOD};

/// Without `--verbose`.
const MOST_TOOLS: usize = 3;
const LONGEST_LINE: usize = 600;

pub(super) fn tier_style(tier: Tier) -> Style {
    match tier {
        Tier::A => GOOD,
        Tier::B => BOLD,
        Tier::C => CAUTION,
        Tier::D => BAD,
    }
}

/// Who gave the score.
pub(super) fn source(quality: &Quality) -> String {
    const ESTIMATE: &str = "by the rules judge, an estimate on the TDQS rubric";
    match (&quality.model, quality.judge) {
        (None, _) => ESTIMATE.to_owned(),
        (Some(model), Judge::Rules) => {
            format!("{ESTIMATE}; {} is pending on {}", model.name, counted(model.pending as u64, "tool"))
        }
        (Some(model), Judge::Model) if model.pending == 0 => format!("by the model {}, on the TDQS rubric", model.name),
        (Some(model), Judge::Model) => {
            format!("by the model {}, on the TDQS rubric; {} pending", model.name, model.pending)
        }
    }
}

/// The indices of the tools. The two judges' scores do not compare, so the pending ones come last.
pub(super) fn worst_first(quality: &Quality) -> Vec<usize> {
    let mut order: Vec<_> = (0..quality.tools.len()).collect();
    order.sort_by_key(|index| (quality.tools[*index].flags.contains(&Flag::Pending), quality.tools[*index].score));
    order
}

fn shown(text: &str) -> String {
    one_line(&without_tokens(text), LONGEST_LINE)
}

pub(super) fn render(quality: &Quality, is_verbose: bool) -> String {
    let mut text = format!("{BOLD}Quality{BOLD:#}\n  {DIM}Definitions{DIM:#}   {}\n", quality.definition_quality);
    write_breakdown(&mut text, "Coherence", &quality.coherence.breakdown, is_verbose);
    for overlap in &quality.coherence.overlaps {
        let _ = writeln!(text, "    {}", shown(&format!("Overlap: {}. {}", overlap.tools.join(", "), overlap.reason)));
    }
    write_breakdown(&mut text, "Cohesiveness", &quality.cohesiveness, is_verbose);

    let tools = worst_first(quality).into_iter().map(|index| &quality.tools[index]);
    let improvable: Vec<_> = tools.filter(|tool| is_verbose || !tool.suggestions.is_empty()).collect();
    let most = if is_verbose { improvable.len() } else { MOST_TOOLS };
    improvable.iter().take(most).for_each(|tool| write_tool(&mut text, tool, is_verbose));
    if let Some(more) = improvable.len().checked_sub(most).filter(|more| *more > 0) {
        let _ = writeln!(text, "\n  {DIM}--verbose shows the edits for {}.{DIM:#}", counted(more as u64, "more tool"));
    }
    text
}

fn write_breakdown(text: &mut String, title: &str, breakdown: &Breakdown, is_verbose: bool) {
    let marks = breakdown
        .dimensions
        .iter()
        .map(|(aspect, mark)| format!("{} {}", aspect.label().to_lowercase(), figure(*mark)));
    let _ = writeln!(
        text,
        "  {DIM}{title:<14}{DIM:#}{}  {DIM}{}{DIM:#}",
        breakdown.score,
        marks.collect::<Vec<_>>().join(", ")
    );
    for (aspect, _) in breakdown.dimensions.iter().filter(|(_, mark)| is_verbose || mark.is_some_and(|mark| mark < 5)) {
        let _ = writeln!(text, "    {}: {}", aspect.label(), shown(&breakdown.evidence[aspect]));
    }
}

fn figure(mark: Option<u8>) -> String {
    mark.map_or("unmeasured".to_owned(), |mark| mark.to_string())
}

fn write_tool(text: &mut String, tool: &ToolQuality, is_verbose: bool) {
    let style = tier_style(tool.tier);
    let _ =
        writeln!(text, "\n  {style}{} {}{style:#}  {BOLD}{}{BOLD:#}", tool.score, tool.tier, one_line(&tool.name, 128));
    let flags = tool.flags.iter().filter(|flag| **flag != Flag::OddSchema).map(|flag| flag.meaning());
    for remark in flags.chain(tool.notes.iter().copied()) {
        let _ = writeln!(text, "    {DIM}{remark}{DIM:#}");
    }
    let head = |label: &str, mark| format!("    {:<16}", format!("{label} {} ", figure(mark)));
    for suggestion in &tool.suggestions {
        let head = head(suggestion.dimension.label(), tool.dimensions[&suggestion.dimension]);
        let _ = writeln!(text, "{head}{}\n{:20}{DIM}{}{DIM:#}", shown(&suggestion.gap), "", suggestion.why);
        let _ = writeln!(text, "{:20}{GOOD}edit:{GOOD:#} {}", "", shown(&suggestion.edit));
    }
    for (dimension, mark) in
        tool.dimensions.iter().filter(|(_, mark)| is_verbose && mark.is_none_or(|it| it >= ADVICE_UNDER))
    {
        let _ = writeln!(text, "{}{}", head(dimension.label(), *mark), shown(&tool.evidence[dimension]));
    }
}
